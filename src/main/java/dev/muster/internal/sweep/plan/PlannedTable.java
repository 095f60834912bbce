package dev.muster.internal.sweep.plan;

import dev.muster.internal.store.task.TableRecord;
import dev.muster.internal.sweep.key.Assignment;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyedTable;
import java.util.ArrayList;
import java.util.List;

/**
 * A table as planning found it.
 *
 * @param rows an estimate, within the sweep's key bounds
 * @param ranges none if it has no rows
 * @param filtered whether row-level security applies to it
 */
public record PlannedTable(
    String name,
    KeyedTable table,
    long rows,
    List<KeyRange> ranges,
    TableRecord record,
    boolean filtered) {
  boolean hasRows() {
    return !ranges.isEmpty();
  }

  /** Its least and greatest key, if they are known. */
  List<List<String>> ends() {
    return !hasRows() || ranges.contains(KeyRange.UNKNOWN)
        ? List.of()
        : List.of(ranges.get(0).low(), last());
  }

  /** The key at which its walk ends. It must have rows. */
  List<String> last() {
    return ranges.get(ranges.size() - 1).high();
  }

  List<Assignment> tasks() {
    List<Assignment> assignments = new ArrayList<>();
    for (KeyRange range : ranges) {
      int index = assignments.size();
      long share = rows * (index + 1) / ranges.size() - rows * index / ranges.size();
      assignments.add(
          new Assignment(
              index == 0 ? name : name + "#" + (index + 1), table, range, share, last()));
    }
    return assignments;
  }
}
