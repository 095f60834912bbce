package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.sweep.RowReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Refuses SQL whose unqualified name would reach a table outside the swept table's schema by
 * mistake.
 */
public final class SchemaSlip {
  private static final String ELSEWHERE =
      """
      SELECT name, n.nspname FROM unnest(CAST(? AS text[])) name
      JOIN pg_catalog.pg_class c ON c.oid = to_regclass(name) JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
      WHERE n.nspname <> ? AND n.nspname !~ '^pg_'
        AND (? OR EXISTS (SELECT FROM pg_catalog.pg_class o JOIN pg_catalog.pg_namespace s ON s.oid = o.relnamespace
                          WHERE s.nspname = ? AND o.relname = c.relname))
      LIMIT 1""";

  private SchemaSlip() {}

  /**
   * A sweep that looks in the table's schema must find each name there. Any other must not pass
   * over a table of that name there. The sweep's search path must be in force.
   */
  public static void refuse(
      SweepSettings settings, KeyedTable table, SqlTemplate sql, Connection connection)
      throws SQLException {
    List<String> names =
        Stream.of(sql, settings.filter())
            .filter(Objects::nonNull)
            .flatMap(one -> one.unqualifiedTables().stream())
            .toList();
    if (names.isEmpty()) {
      return;
    }
    String schema = table.named().schema();
    RowReader<String> problem =
        row ->
            "the SQL names %1$s, which is the table in schema %2$s and not in the swept table's %3$s; write {schema}.%1$s or %4$s.%1$s"
                .formatted(
                    Texts.oneLine(row.getString(1)),
                    Texts.quote(row.getString(2)),
                    Texts.quote(schema),
                    Texts.oneLine(row.getString(2)));
    List<String> found =
        new BoundSql(ELSEWHERE, names, schema, settings.inTableSchema(), schema)
            .query(connection, problem);
    if (!found.isEmpty()) {
      throw new DoNotRetryException(
          found.get(0)
              + (settings.inTableSchema()
                  ? ""
                  : ", or " + ErrorCode.OTHER_SCHEMA.advise("use inTableSchema()")));
    }
  }
}
