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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** A table's columns, as far as they decide whether its rows fit another's. */
record TableColumns(String identity, boolean durable, List<Column> columns) {
  private static final String READ =
      """
      SELECT extract(epoch FROM pg_postmaster_start_time()) || '/' || current_database() || '/' || coalesce(pg_partition_root(c.oid)::oid, c.oid),
             c.relkind IN ('r', 'p') AND c.relpersistence = 'p',
             a.attname, t.typname, a.atttypmod, format_type(t.oid, a.atttypmod), a.attgenerated <> '',
             a.attnotnull AND NOT a.atthasdef AND a.attidentity = '' AND t.typdefaultbin IS NULL
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
      JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
      WHERE c.oid = %s ORDER BY a.attnum""";

  /** For a type, others that hold each of its values. */
  private static final Map<String, Set<String>> WIDER =
      Map.of(
          "int2", Set.of("int4", "int8", "numeric"),
          "int4", Set.of("int8", "numeric"),
          "int8", Set.of("numeric"),
          "varchar", Set.of("text"),
          "text", Set.of("varchar"));

  /** A modifier of -1 is none: no length, scale or precision. */
  record Column(
      String name, String type, int modifier, String shown, boolean generated, boolean required) {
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
      return read(
          sql.bind(READ.formatted("to_regclass(?)"), SqlValues.typed("text", quoted)), connection);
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

  /** The columns to write to this table for the source's rows. Throws if a value could be lost. */
  String accept(String quoted, SourceTable source) {
    TableColumns from = source.columns();
    if (identity.equals(from.identity)) {
      throw new DoNotRetryException(
          "%s would be archived into itself; name another table or database".formatted(source));
    }
    Map<String, Column> own = new LinkedHashMap<>();
    columns.forEach(column -> own.put(column.name(), column));
    List<String> problems =
        new ArrayList<>(durable ? List.of() : List.of("it is not a logged table"));
    List<Column> written = new ArrayList<>();
    for (Column column : from.columns) {
      Column target = own.remove(column.name());
      String name = Texts.quote(column.name());
      if (target == null) {
        problems.add("it lacks the column " + name + " " + column.shown());
      } else if (!target.holds(column)) {
        problems.add("its %s is %s, not %s".formatted(name, target.shown(), column.shown()));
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
              "%s cannot take the rows of %s: %s; alter it to match"
                  .formatted(quoted, source, String.join(", ", problems))));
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
    RowReader<TableColumns> reader =
        row -> {
          columns.add(
              new Column(
                  row.getString(3),
                  row.getString(4),
                  row.getInt(5),
                  row.getString(6),
                  row.getBoolean(7),
                  row.getBoolean(8)));
          return new TableColumns(row.getString(1), row.getBoolean(2), columns);
        };
    return sql.query(connection, reader).stream()
        .findFirst()
        .orElseThrow(
            () ->
                new DoNotRetryException("a table that is to be archived or filled has no columns"));
  }
}
