package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.KeyColumn;
import dev.muster.internal.catalog.Sorting;
import dev.muster.job.TableName;
import dev.muster.job.TaskSpec;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A sweep task's payload: the range that is its to walk.
 *
 * @param label the name of the planned task that this one is, or was split from
 * @param rows an estimate for the whole range, done or not
 * @param last the key at which the walk of the whole table ends; the range's own end if 0.1.0 wrote
 *     the task
 */
public record Assignment(
    String label, KeyedTable table, KeyRange range, long rows, List<String> last) {
  public static Assignment read(TableName name, String payload) {
    StoredFields fields = new StoredFields(payload);
    String label = fields.next();
    long rows = fields.nextLong();
    long oid = fields.nextLong();
    boolean hasHeirs = fields.nextBoolean();
    boolean alone = fields.nextBoolean();
    List<KeyColumn> key = new ArrayList<>();
    // A negative count announces an index, whose sorting and uneven range 0.1.0 has no place for.
    long columns = fields.nextLong();
    for (long left = Math.abs(columns); left > 0; left--) {
      key.add(
          new KeyColumn(
              fields.next(),
              fields.next(),
              fields.next(),
              fields.nextBoolean(),
              fields.next(),
              fields.next()));
    }
    List<Sorting> sorting = new ArrayList<>();
    for (long left = columns < 0 ? fields.nextLong() : 0; left > 0; left--) {
      sorting.add(new Sorting(fields.nextBoolean(), fields.nextBoolean()));
    }
    Supplier<List<String>> end = columns < 0 ? fields::nextList : () -> fields.next(key.size());
    KeyRange range =
        fields.hasNext()
            ? new KeyRange(end.get(), fields.nextBoolean(), end.get())
            : KeyRange.UNKNOWN;
    List<String> last = fields.hasNext() ? fields.nextList() : range.high();
    return new Assignment(
        label, new KeyedTable(name, oid, hasHeirs, alone, key, sorting, null), range, rows, last);
  }

  public String payload() {
    boolean indexed = !table.sorting().isEmpty();
    int columns = indexed ? -table.key().size() : table.key().size();
    List<Object> fields =
        new ArrayList<>(
            List.of(label, rows, table.oid(), table.hasHeirs(), table.alone(), columns));
    for (KeyColumn column : table.key()) {
      Collections.addAll(
          fields,
          column.name(),
          column.typeSchema(),
          column.type(),
          column.domain(),
          column.collationSchema(),
          column.collation());
    }
    if (indexed) {
      fields.add(table.sorting().size());
      table
          .sorting()
          .forEach(one -> Collections.addAll(fields, one.descending(), one.nullsFirst()));
    }
    if (range.equals(KeyRange.UNKNOWN)) {
      return StoredFields.write(fields, false);
    }
    fields.addAll(indexed ? List.of(range.low().size()) : List.of());
    fields.addAll(range.low());
    fields.add(range.includesLow());
    fields.addAll(indexed ? List.of(range.high().size()) : List.of());
    fields.addAll(range.high());
    if (!last.equals(range.high())) {
      fields.add(last.size());
      fields.addAll(last);
    }
    return StoredFields.write(fields, table.isByKey() && table.route().detour().isEmpty());
  }

  public TaskSpec task(String name) {
    return TaskSpec.named(name).withTable(table.name()).withPayload(payload());
  }

  public Assignment with(KeyRange newRange, long newRows) {
    return new Assignment(label, table, newRange, newRows, last.isEmpty() ? newRange.high() : last);
  }

  /** With the route that a check of its table found, or null to have the table checked again. */
  public Assignment by(@Nullable Route route) {
    return new Assignment(label, table.by(route), range, rows, last);
  }

  public boolean isChecked() {
    return table.checked() != null;
  }
}
