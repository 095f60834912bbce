package dev.muster.internal.store.task;

import dev.muster.internal.catalog.Place;

/**
 * A swept table as its run found it.
 *
 * @param table its quoted name
 * @param parent the quoted name of the table that it is swept as a part of, or empty
 * @param keyColumns the positions of its key's columns
 * @param keyOrder their kinds and collations
 */
public record TableRecord(
    String table,
    Place place,
    long oid,
    String parent,
    long parentOid,
    String keyColumns,
    String keyOrder) {}
