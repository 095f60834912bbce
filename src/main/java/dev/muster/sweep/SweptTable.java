package dev.muster.sweep;

import dev.muster.internal.store.TableRecord;
import dev.muster.internal.text.Texts;
import dev.muster.job.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A table that a sweep would visit. */
public final class SweptTable {
  private final String name;
  private final KeyedTable table;
  private final long rows;
  private final List<KeyRange> ranges;
  private final TableRecord record;

  SweptTable(String name, KeyedTable table, long rows, List<KeyRange> ranges, TableRecord record) {
    this.record = record;
    this.name = name;
    this.table = table;
    this.rows = rows;
    this.ranges = ranges;
  }

  /** {@code db.table}, or {@code db.schema.table} outside {@code public}. */
  public String name() {
    return name;
  }

  /** The table. */
  public TableName table() {
    return table.name();
  }

  /** The names of the columns that it is walked by, unquoted. */
  public List<String> keyColumns() {
    return table.columnNames();
  }

  /** About how many rows lie within the sweep's key bounds, before any filter. */
  public long estimatedRows() {
    return rows;
  }

  @Override
  public String toString() {
    return Texts.oneLine(name);
  }

  /** The table with the way to its rows, unless it was locked at planning. */
  Optional<KeyedTable> routed() {
    return ranges.contains(KeyRange.UNKNOWN) ? Optional.empty() : Optional.of(table);
  }

  TableRecord record() {
    return record;
  }

  /** Those of its {@link #tasks} whose keys are known. */
  List<Assignment> assignments() {
    return ranges.contains(KeyRange.UNKNOWN) ? List.of() : tasks();
  }

  /** None if it has no rows. */
  List<Assignment> tasks() {
    List<Assignment> assignments = new ArrayList<>();
    for (KeyRange range : ranges) {
      int index = assignments.size();
      long share = rows * (index + 1) / ranges.size() - rows * index / ranges.size();
      assignments.add(
          new Assignment(index == 0 ? name : name + "#" + (index + 1), table, range, share));
    }
    return assignments;
  }
}
