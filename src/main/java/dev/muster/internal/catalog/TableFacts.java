package dev.muster.internal.catalog;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A table as the catalog has it now. Reading it waits for no lock.
 *
 * @param lineage the table, then the tables that it is part of, nearest first
 * @param underRowSecurity those of them whose policies apply to the connection's role
 * @param hasHeirs whether other tables may inherit from it
 * @param keyColumns the positions of the columns that were asked for
 * @param keyOrder what decides how they sort
 * @param shape what {@link #shapeSql} gives for as long as none of this changes
 * @param transactionTimeout the session's, or zero
 */
public record TableFacts(
    List<CatalogEntry> lineage,
    Set<Long> underRowSecurity,
    boolean hasHeirs,
    String keyColumns,
    String keyOrder,
    String shape,
    Duration transactionTimeout) {

  // A snapshot can be older than the lock that follows it, so each thing that a wait for that lock
  // could hide is also asked of a function, which sees the latest catalog.
  private static final String SHAPE =
      """
      concat_ws(' ', current_database(), pg_relation_filenode(%1$s), pg_partition_root(%1$s)::oid,
        (SELECT string_agg(xmin::text || pg_identify_object_as_address(1259, oid, 0)::text, '' ORDER BY oid)
         FROM pg_catalog.pg_class WHERE oid = ANY (%2$s)),
        (SELECT string_agg(xmin::text || pg_identify_object_as_address(1259, attrelid, attnum)::text, '' ORDER BY attnum)
         FROM pg_catalog.pg_attribute WHERE attrelid = %1$s AND attnum = ANY (%3$s)),
        (SELECT sum(indexrelid::bigint + pg_relation_filenode(indexrelid)::bigint) FROM pg_catalog.pg_index WHERE indrelid = %1$s),
        CASE WHEN cardinality(%2$s) > 1 THEN
          (SELECT sum(xmin::text::bigint) FROM pg_catalog.pg_inherits WHERE inhrelid = ANY (%2$s)) || ' ' ||
          (SELECT coalesce(sum(i.xmin::text::bigint), 0) FROM pg_catalog.pg_partitioned_table p
           JOIN pg_catalog.pg_inherits i ON i.inhparent = p.partrelid WHERE p.partrelid = ANY (%2$s) AND p.partdefid = ANY (%2$s)) || ' ' ||
          (SELECT count(*) FROM pg_catalog.pg_trigger WHERE tgrelid = ANY (%2$s) AND tgtype & 1 = 0) END)""";

  // to_jsonb reads columns that only some versions have. Widening a number or a text keeps its
  // order.
  private static final String FACTS =
      """
      WITH RECURSIVE lineage (oid, depth) AS (
        SELECT c.oid, 0 FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE %s
        UNION
        SELECT i.inhparent, l.depth + 1 FROM lineage l JOIN pg_catalog.pg_inherits i ON i.inhrelid = l.oid
        WHERE to_jsonb(i) ->> 'inhdetachpending' IS DISTINCT FROM 'true'),
      asked AS (
        SELECT k.position, k.name, k.own_collation, a.attnum, a.attcollation, a.atttypid
        FROM unnest(?::text[], ?::boolean[]) WITH ORDINALITY k (name, own_collation, position)
        LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = (SELECT oid FROM lineage WHERE depth = 0) AND a.attname = k.name::name),
      typed (position, type) AS (
        SELECT position, atttypid FROM asked
        UNION ALL
        SELECT position, y.typbasetype FROM typed JOIN pg_catalog.pg_type y ON y.oid = type AND y.typtype = 'd'),
      key AS (
        SELECT array_agg(attnum ORDER BY position) AS columns, string_agg(concat_ws(' ', name,
          coalesce((SELECT CASE WHEN y.typname IN ('int2', 'int4', 'int8', 'numeric') THEN 'number'
                                WHEN y.typname = 'varchar' THEN 'text'
                                ELSE concat_ws(' ', y.typname, (SELECT string_agg(quote_literal(enumlabel), ' ' ORDER BY enumsortorder)
                                                                FROM pg_catalog.pg_enum WHERE enumtypid = y.oid)) END
                    FROM typed JOIN pg_catalog.pg_type y ON y.oid = type AND y.typtype <> 'd' WHERE typed.position = asked.position),
                   'is missing'),
          (SELECT 'COLLATE ' || replace(lower(CASE WHEN l.collnamespace <> 'pg_catalog'::regnamespace THEN concat_ws('/', l.collname,
                    coalesce(to_jsonb(l) ->> 'colllocale', to_jsonb(l) ->> 'colliculocale', l.collcollate::text), to_jsonb(l) ->> 'collicurules')
                  WHEN l.collprovider <> 'd' THEN l.collname ELSE (
                    SELECT coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale', d.datcollate::text)
                    FROM pg_catalog.pg_database d WHERE d.datname = current_database()) END), 'utf-8', 'utf8')
           FROM pg_catalog.pg_collation l WHERE l.oid = attcollation AND own_collation)), ', ' ORDER BY position) AS sorting
        FROM asked)
      SELECT c.oid, n.nspname, c.relname, c.relhassubclass, c.relrowsecurity AND row_security_active(c.oid),
             key.columns::text, key.sorting, CASE WHEN l.depth = 0 THEN %s END,
             coalesce(extract(epoch FROM current_setting('transaction_timeout', true)::interval) * 1000, 0)::bigint
      FROM lineage l JOIN pg_catalog.pg_class c ON c.oid = l.oid JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace,
           key, (SELECT array_agg(oid) AS oids FROM lineage) family
      ORDER BY l.depth, c.oid""";

  private static final String BY_NAME =
      query("n.nspname = ?::text::name AND c.relname = ?::text::name");
  private static final String BY_OID = query("c.oid = ?::text::oid");

  /** Whichever table or view has that name. */
  public static Optional<TableFacts> named(
      String database, String schema, String table, List<KeyColumn> key, Connection connection)
      throws SQLException {
    return read(database, BY_NAME, List.of(schema, table), key, connection);
  }

  /** The table, under whatever name. */
  public static Optional<TableFacts> withOid(
      String database, long oid, List<KeyColumn> key, Connection connection) throws SQLException {
    return read(database, BY_OID, List.of(Long.toString(oid)), key, connection);
  }

  public CatalogEntry table() {
    return lineage.get(0);
  }

  public List<CatalogEntry> ancestors() {
    return lineage.subList(1, lineage.size());
  }

  /** Whether its key sorts as that {@code keyOrder} did. An enum may have gained labels. */
  public boolean keepsOrder(String earlier) {
    Iterator<String> now = List.of(keyOrder.split("[ ,]+")).iterator();
    return Stream.of(earlier.split("[ ,]+")).allMatch(word -> comes(word, now));
  }

  private static boolean comes(String word, Iterator<String> words) {
    while (words.hasNext()) {
      if (words.next().equals(word)) {
        return true;
      }
    }
    return false;
  }

  /** An expression that is cheap enough for every batch. */
  public String shapeSql() {
    String oids =
        lineage.stream()
            .map(entry -> Long.toString(entry.oid()))
            .collect(Collectors.joining(",", "'{", "}'::oid[]"));
    return SHAPE.formatted(table().oid() + "::oid", oids, "'" + keyColumns + "'::int2[]");
  }

  private static String query(String condition) {
    return FACTS.formatted(condition, SHAPE.formatted("l.oid", "family.oids", "key.columns"));
  }

  private static Optional<TableFacts> read(
      String database, String sql, List<String> values, List<KeyColumn> key, Connection connection)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      int position = 0;
      for (String value : values) {
        statement.setString(++position, value);
      }
      Object[] names = key.stream().map(KeyColumn::name).toArray();
      Object[] ownCollations = key.stream().map(column -> column.collation().isEmpty()).toArray();
      statement.setArray(++position, connection.createArrayOf("text", names));
      statement.setArray(++position, connection.createArrayOf("bool", ownCollations));
      ResultSet row = statement.executeQuery();
      if (!row.next()) {
        return Optional.empty();
      }
      TableFacts facts =
          new TableFacts(
              new ArrayList<>(),
              new HashSet<>(),
              row.getBoolean(4),
              row.getString(6),
              row.getString(7),
              row.getString(8),
              Duration.ofMillis(row.getLong(9)));
      do {
        facts.lineage.add(
            CatalogEntry.table(database, row.getString(2), row.getString(3), row.getLong(1)));
        if (row.getBoolean(5)) {
          facts.underRowSecurity.add(row.getLong(1));
        }
      } while (row.next());
      return Optional.of(facts);
    }
  }
}
