package dev.muster.internal.sweep.archive;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.sweep.RowReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A table's columns, as far as they decide whether its rows fit another's.
 *
 * @param hazards in a target, what else could lose or change a row
 */
record TableColumns(String identity, boolean durable, List<Column> columns, List<String> hazards) {
  private static final String READ =
      """
      SELECT extract(epoch FROM pg_postmaster_start_time()) || '/' || current_database() || '/' || coalesce(pg_partition_root(c.oid)::oid, c.oid),
             c.relkind IN ('r', 'p') AND c.relpersistence = 'p',
             a.attname, t.typname, a.atttypmod, format_type(t.oid, a.atttypmod), a.attgenerated <> '',
             a.attnotnull AND NOT a.atthasdef AND a.attidentity = '' AND t.typdefaultbin IS NULL,
             CASE WHEN t.oid >= 16384 AND (t.typtype IN ('c', 'd', 'r') OR t.typcategory = 'A') THEN t.oid END
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
      JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
      WHERE c.oid = %s ORDER BY a.attnum""";

  /** Apart from READ, whose estimated cost it would raise to where PostgreSQL compiles a query. */
  private static final String MAKEUP =
      """
      WITH RECURSIVE makeup (path, type, modifier) AS (
        SELECT ARRAY[]::int[], CAST(? AS int8)::oid, -1
        UNION ALL
        SELECT path || place, inside, inner_modifier FROM makeup JOIN pg_catalog.pg_type t ON t.oid = type, LATERAL (
          SELECT 0, typbasetype, typtypmod WHERE typtype = 'd'
          UNION ALL SELECT 0, typelem, -1 WHERE typtype = 'b' AND typcategory = 'A' AND typelem <> 0
          UNION ALL SELECT 0, rngsubtype, -1 FROM pg_catalog.pg_range WHERE rngtypid = t.oid
          UNION ALL SELECT row_number() OVER (ORDER BY attnum)::int, atttypid, atttypmod FROM pg_catalog.pg_attribute
                    WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped) part (place, inside, inner_modifier))
      SELECT string_agg(concat_ws(' ', path, (SELECT typname FROM pg_catalog.pg_type WHERE oid = type), modifier), ',' ORDER BY path)
      FROM makeup""";

  /** For a type, others that hold each of its values. */
  private static final Map<String, Set<String>> WIDER =
      Map.of(
          "int2", Set.of("int4", "int8", "numeric"),
          "int4", Set.of("int8", "numeric"),
          "int8", Set.of("numeric"),
          "varchar", Set.of("text"),
          "text", Set.of("varchar"));

  /**
   * @param modifier -1 is none: no length, scale or precision
   * @param makeup what a user's type consists of, since its name may mean another in another place
   */
  record Column(
      String name,
      String type,
      int modifier,
      String shown,
      boolean generated,
      boolean required,
      String makeup) {
    boolean holds(Column other) {
      return type.equals(other.type)
          ? modifier == -1
              || modifier == other.modifier
              || (type.equals("varchar") && other.modifier > 0 && modifier > other.modifier)
          : modifier == -1 && WIDER.getOrDefault(other.type, Set.of()).contains(type);
    }
  }

  static TableColumns of(long oid, Connection connection) throws SQLException {
    return read(new BoundSql(READ.formatted("CAST(? AS int8)::oid"), oid), connection);
  }

  /** Locks the table for writing until the transaction ends, so that what is read stays true. */
  static TableColumns ofTarget(String quoted, SourceTable source, Connection connection)
      throws SQLException {
    try {
      BoundSql sql = new BoundSql("LOCK ONLY " + quoted + " IN ROW EXCLUSIVE MODE; ");
      TableColumns read =
          read(
              sql.bind(READ.formatted("to_regclass(?)"), SqlValues.typed("text", quoted)),
              connection);
      return new TableColumns(
          read.identity, read.durable, read.columns, Interference.onInsert(quoted, connection));
    } catch (SQLException e) {
      if (Errors.hasState(e, SqlStates.UNDEFINED_TABLE, SqlStates.UNDEFINED_SCHEMA)) {
        throw new DoNotRetryException(
            "the destination has no table %s; create it with the columns of %s"
                .formatted(Texts.oneLine(quoted), source),
            e);
      }
      throw e;
    }
  }

  /** With those columns first and in that order, and then the others. */
  TableColumns startingWith(List<String> names) {
    Comparator<Column> order =
        Comparator.comparingInt(
            column -> names.contains(column.name()) ? names.indexOf(column.name()) : names.size());
    return new TableColumns(identity, durable, columns.stream().sorted(order).toList(), hazards);
  }

  /** The columns to write to this table for the source's rows. Throws if a value could be lost. */
  String accept(String shown, SourceTable source) {
    TableColumns from = source.columns();
    if (identity.equals(from.identity)) {
      throw new DoNotRetryException(
          "%s would be archived into itself; name another table or database".formatted(source));
    }
    Map<String, Column> own = new LinkedHashMap<>();
    columns.forEach(column -> own.put(column.name(), column));
    List<String> problems =
        new ArrayList<>(durable ? hazards : List.of("it is not a logged table"));
    List<Column> written = new ArrayList<>();
    for (Column column : from.columns) {
      Column target = own.remove(column.name());
      String name = Texts.quote(column.name());
      if (target == null) {
        problems.add("it lacks the column " + name + " " + column.shown());
      } else if (!target.holds(column)) {
        problems.add("its %s is %s, not %s".formatted(name, target.shown(), column.shown()));
      } else if (!target.makeup().equals(column.makeup())) {
        problems.add("its %s has another definition of %s".formatted(name, target.shown()));
      } else if (!target.generated()) {
        written.add(column);
      } else if (!column.generated()) {
        problems.add("its " + name + " is generated");
      }
    }
    own.values().stream()
        .filter(Column::required)
        .forEach(
            column ->
                problems.add(
                    "its further column " + Texts.quote(column.name()) + " needs a default"));
    if (!problems.isEmpty()) {
      throw new DoNotRetryException(
          Texts.oneLine(
              "the target %s cannot take the rows of the source %s: %s; alter the target to match"
                  .formatted(shown, source, String.join(", ", problems))));
    }
    return list(written);
  }

  /** All of them, as they go after SELECT. */
  String list() {
    return list(columns);
  }

  private static String list(List<Column> columns) {
    return columns.stream()
        .map(column -> Identifiers.quote(column.name()))
        .collect(Collectors.joining(", "));
  }

  private static TableColumns read(BoundSql sql, Connection connection) throws SQLException {
    List<Column> columns = new ArrayList<>();
    Map<Long, String> makeups = new HashMap<>(Map.of(0L, ""));
    RowReader<TableColumns> reader =
        row -> {
          columns.add(
              new Column(
                  row.getString(3),
                  row.getString(4),
                  row.getInt(5),
                  row.getString(6),
                  row.getBoolean(7),
                  row.getBoolean(8),
                  makeup(row.getLong(9), makeups, connection)));
          return new TableColumns(row.getString(1), row.getBoolean(2), columns, List.of());
        };
    return sql.query(connection, reader).stream()
        .findFirst()
        .orElseThrow(
            () ->
                new DoNotRetryException("a table that is to be archived or filled has no columns"));
  }

  private static String makeup(long type, Map<Long, String> known, Connection connection)
      throws SQLException {
    String makeup = known.get(type);
    if (makeup == null) {
      makeup = new BoundSql(MAKEUP, type).one(connection, row -> row.getString(1));
      known.put(type, makeup);
    }
    return makeup;
  }
}
