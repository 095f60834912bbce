package dev.muster.internal.sweep.archive;

import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.Parent;
import dev.muster.internal.text.Texts;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * A table whose rows go.
 *
 * @param name the one that it has at the destination; for a part, its parent's
 * @param from as it goes after FROM
 * @param oid the table whose columns and foreign keys count
 */
record SourceTable(TableName name, String from, long oid, TableColumns columns) {
  /**
   * The swept table alone. A part's columns are in its parent's order, as they share a destination.
   */
  static SourceTable of(KeyedTable table, Connection connection) throws SQLException {
    long oid = table.route().oid();
    List<String> order = table.route().parent().map(Parent::columns).orElse(List.of());
    return new SourceTable(
        nameOf(table), table.sql(), oid, TableColumns.of(oid, connection).startingWith(order));
  }

  /** The swept table with its sibling partitions, in which its rows may have children. */
  static SourceTable whole(KeyedTable table, Connection connection) throws SQLException {
    Optional<Parent> parent = table.route().parent().filter(Parent::partitioned);
    return parent.isEmpty()
        ? of(table, connection)
        : new SourceTable(
            nameOf(table),
            parent.get().quoted(),
            parent.get().oid(),
            TableColumns.of(parent.get().oid(), connection));
  }

  private static TableName nameOf(KeyedTable table) {
    return TableName.of(table.name().database(), table.named().schema(), table.named().table());
  }

  @Override
  public String toString() {
    return Texts.oneLine(name.quoted());
  }
}
