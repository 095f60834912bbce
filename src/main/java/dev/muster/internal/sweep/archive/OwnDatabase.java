package dev.muster.internal.sweep.archive;

import dev.muster.internal.sweep.template.BoundSql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** A table in the swept database, which takes the rows in the batch's own transaction. */
public final class OwnDatabase extends Destination {
  private static final String MOVE =
      "), muster_kept AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE TABLE muster_rows RETURNING 1) SELECT (SELECT count(*) FROM muster_rows), (SELECT count(*) FROM muster_kept)";

  private final TargetName name;

  public OwnDatabase(TargetName name) {
    this.name = name;
  }

  @Override
  void check(List<SourceTable> tables, Connection source) throws SQLException {
    requireOwnTables(name, tables);
    for (SourceTable table : tables) {
      String target = name.quoted(table.name());
      TableColumns.ofTarget(target, table, source).accept(target, table);
    }
  }

  @Override
  Copy open(Ticket ticket) {
    Connection connection = ticket.batch().transaction();
    return portion -> {
      String target = name.quoted(portion.table().name());
      String columns =
          TableColumns.ofTarget(target, portion.table(), connection)
              .accept(target, portion.table());
      return new BoundSql("WITH muster_rows AS (")
          .add(portion.query().of(columns, "true"))
          .add(MOVE.formatted(target, columns))
          .one(connection, row -> requireAll(row.getLong(1), row.getLong(2), target));
    };
  }
}
