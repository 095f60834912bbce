package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.CatalogEntry;
import dev.muster.internal.catalog.TableFacts;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.Rollback;
import dev.muster.internal.sweep.template.TableChangedException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * The partitioned or inherited table as a part of which a table is swept. Its policies, statement
 * triggers, rules and grants are the ones that count.
 *
 * @param bypassable whether none of those could tell a write to the part from one through the
 *     parent
 * @param triggerSetsRows whether a trigger of the part can change a row that is being updated
 * @param keyIsUnique whether the part's key is unique in all of the parent
 */
public record Parent(
    String quoted,
    String name,
    long oid,
    boolean partitioned,
    boolean bypassable,
    List<String> partColumns,
    List<String> columns,
    boolean keyIsUnique,
    boolean triggerSetsRows,
    boolean hasOtherParts,
    PartFilter filter) {
  // The settings make the text of a constraint mean the same in every session.
  private static final String SETTINGS =
      """
      SELECT set_config('search_path', 'pg_catalog', true), set_config('extra_float_digits', '3', true),
             set_config('IntervalStyle', 'postgres', true), set_config('lock_timeout', '%s', true);
      """;

  private static final String READ =
      """
      SELECT p.relkind = 'p',
        NOT (c.relrowsecurity OR p.relrowsecurity OR c.relhasrules OR p.relhasrules)
          AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (c.oid, p.oid) AND tgtype & 1 = 0)
          AND has_schema_privilege(c.relnamespace, 'USAGE')
          AND has_table_privilege(c.oid, 'DELETE') >= has_table_privilege(p.oid, 'DELETE')
          AND (SELECT bool_and(has_table_privilege(c.oid, r) >= has_table_privilege(p.oid, r)
                               AND has_column_privilege(c.oid, attname, r) >= has_column_privilege(p.oid, attname, r))
               FROM unnest(ARRAY['SELECT', 'UPDATE']) r, pg_attribute WHERE attrelid = p.oid AND attnum > 0 AND NOT attisdropped),
        ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
        ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = p.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
        p.relkind = 'p' AND EXISTS (
          SELECT FROM pg_index i WHERE i.indrelid = p.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
            AND ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = p.oid AND attnum = ANY (i.indkey))
             <@ ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY ('%s'::int2[]))),
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 19 = 19),
        NOT c.relispartition OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = p.oid AND inhrelid <> c.oid),
        pg_get_partition_constraintdef(c.oid),
        ARRAY(SELECT pg_get_expr(k.conbin, c.oid) FROM pg_constraint k
              JOIN pg_attribute a ON a.attrelid = c.oid AND ARRAY[a.attnum] = k.conkey AND a.attnotnull
              WHERE k.conrelid = c.oid AND k.contype = 'c' AND k.convalidated
                AND k.conbin::text !~ 'SQLVALUEFUNCTION|COERCEVIAIO'
                AND NOT EXISTS (SELECT FROM regexp_matches(k.conbin::text, 'funcid ([0-9]+)', 'g') called
                                JOIN pg_proc f ON f.oid = called[1]::oid WHERE f.provolatile <> 'i')
                AND a.attname IN (SELECT attname FROM pg_attribute WHERE attrelid = p.oid)
                AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated))
      FROM pg_class c, pg_class p WHERE c.oid = %s::oid AND p.oid = %s::oid""";

  /** Asks an auto-commit connection, and waits that long for a lock on the part. */
  static Parent read(TableFacts part, CatalogEntry parent, Duration patience, Connection connection)
      throws SQLException {
    long oid = part.table().oid();
    BoundSql sql =
        new BoundSql(SETTINGS.formatted(Math.min(patience.toMillis(), Integer.MAX_VALUE)))
            .add(READ.formatted(part.keyColumns(), oid, parent.oid()));
    // Without a transaction, the driver's simple query mode would commit the settings first.
    return Rollback.after(connection, open -> sql.query(open, row -> of(parent, oid, row))).stream()
        .findFirst()
        .orElseThrow(() -> new TableChangedException("it was dropped as it was being checked"));
  }

  /** Whether a part's row has the parent's columns first, and in their order. */
  public boolean columnsLead() {
    return Collections.indexOfSubList(partColumns, columns) == 0;
  }

  private static Parent of(CatalogEntry parent, long part, ResultSet row) throws SQLException {
    return new Parent(
        parent.quoted(),
        parent.table(),
        parent.oid(),
        row.getBoolean(1),
        row.getBoolean(2),
        texts(row, 3),
        texts(row, 4),
        row.getBoolean(5),
        row.getBoolean(6),
        row.getBoolean(7),
        PartFilter.of(part, row.getString(8), texts(row, 9), Set.copyOf(texts(row, 3))));
  }

  private static List<String> texts(ResultSet row, int column) throws SQLException {
    return List.of((String[]) row.getArray(column).getArray());
  }
}
