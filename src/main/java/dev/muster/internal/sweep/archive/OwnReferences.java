package dev.muster.internal.sweep.archive;

import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/**
 * A table's references to itself under ON DELETE SET NULL or SET DEFAULT. A batch would clear them
 * in rows of later batches, which would then be archived without them.
 */
final class OwnReferences {
  private static final String READ =
      """
      SELECT conname,
             (SELECT string_agg(quote_ident(attname), ', ' ORDER BY array_position(conkey, attnum))
              FROM pg_catalog.pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)),
             (SELECT string_agg(quote_ident(attname), ', ' ORDER BY array_position(confkey, attnum))
              FROM pg_catalog.pg_attribute WHERE attrelid = confrelid AND attnum = ANY (confkey))
      FROM pg_catalog.pg_constraint
      WHERE conrelid = %1$s::oid AND confdeltype IN ('n', 'd')
        AND (confrelid = conrelid OR confrelid IN (SELECT relid FROM pg_partition_ancestors(%1$s::oid)))""";

  private record Key(String name, String columns, String parentColumns) {}

  private OwnReferences() {}

  /** Fails as a foreign key that holds a row does, so that a later pass can take the row. */
  static void requireNoneToCome(OpenBatch batch) throws SQLException {
    List<Key> keys =
        new BoundSql(READ.formatted(batch.keyedTable().route().oid()))
            .query(
                batch.transaction(),
                row -> new Key(row.getString(1), row.getString(2), row.getString(3)));
    for (Key key : keys) {
      SqlTemplate children = select(key.columns());
      SqlTemplate parents = select(key.parentColumns());
      BoundSql any =
          new BoundSql("SELECT EXISTS (")
              .add(batch.beyond(children).fill(children, Map.of()))
              .add(" AND (" + key.columns() + ") IN (")
              .add(batch.target(parents).fill(parents, Map.of()))
              .add("))");
      if (any.one(batch.transaction(), row -> row.getBoolean(1))) {
        throw new SQLException(
            "the foreign key %s would be cleared in rows that are still to be archived, so those must go first; %s"
                .formatted(
                    Texts.quote(key.name()),
                    ErrorCode.STILL_REFERRED_TO.advise("use untilDone(...)")),
            SqlStates.FOREIGN_KEY_VIOLATION);
      }
    }
  }

  private static SqlTemplate select(String columns) {
    return SqlTemplate.ofStatements("SELECT " + columns + " FROM {table} WHERE {range}");
  }
}
