package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.KeyColumn;
import dev.muster.internal.catalog.Sorting;
import dev.muster.internal.catalog.TableIndex;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Texts;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * The order in which a sweep takes a table's rows, and how often.
 *
 * @param by the leading columns of the index to walk, or none for the table's key
 * @param byPosition whether a table that has no such index is walked by position
 * @param maxPasses 0 for one pass that is not checked
 */
public record Walk(List<String> by, boolean descending, boolean byPosition, int maxPasses) {
  public boolean untilDone() {
    return maxPasses > 0;
  }

  /**
   * Gives the table the key that it is walked by: the index's columns, and then those of its unique
   * key, which break ties. The key is empty if there is no way to walk it.
   *
   * @param table with its unique key, or an empty one
   */
  public KeyedTable order(KeyedTable table, Connection connection) throws SQLException {
    List<KeyColumn> unique = table.key();
    if (by.isEmpty() && !unique.isEmpty()) {
      int sorted = descending ? unique.size() : 0;
      return table.keyed(unique, Collections.nCopies(sorted, Sorting.DESCENDING));
    }
    for (TableIndex whole :
        by.isEmpty() ? List.<TableIndex>of() : TableIndex.of(table.oid(), connection)) {
      if (Collections.indexOfSubList(whole.names(), by) == 0) {
        TableIndex index = whole.leading(by.size(), descending);
        Stream<KeyColumn> ties = unique.stream().filter(column -> !by.contains(column.name()));
        return table.keyed(Stream.concat(index.columns().stream(), ties).toList(), index.sorting());
      }
    }
    return table.keyed(byPosition ? List.of(KeyColumn.POSITION) : List.of(), List.of());
  }

  /** Why those tables, which {@link #order} gave no key, stop the sweep. */
  public String refusal(String tables) {
    String advice = ErrorCode.NO_KEY.advise("use byPosition() or skippingKeylessTables()");
    return by.isEmpty()
        ? "no key to sweep by in %s; add a primary key or a plain unique index on NOT NULL columns, exclude the table, or %s"
            .formatted(tables, advice)
        : "no index that starts with %s in %s; check the names and their order, create a B-tree that is not partial, exclude the table, or %s"
            .formatted(Texts.quote(KeyRange.show(by)), tables, advice);
  }
}
