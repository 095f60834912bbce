package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.StoredFields;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * A sweep task's checkpoint.
 *
 * @param key the last key that is done, or empty before the first batch
 * @param receipt names the last batch that a {@link RowMover} did and that was committed, if any
 */
public record SweepCursor(List<String> key, long visited, long changed, String receipt) {
  static final SweepCursor START = new SweepCursor(List.of(), 0, 0, "");

  public static SweepCursor read(String checkpoint) {
    StoredFields fields = new StoredFields(checkpoint);
    return new SweepCursor(
        fields.nextList(),
        fields.nextLong(),
        fields.nextLong(),
        fields.hasNext() ? fields.next() : "");
  }

  String checkpoint() {
    List<Object> fields = new ArrayList<>();
    fields.add(key.size());
    fields.addAll(key);
    Collections.addAll(fields, visited, changed);
    fields.addAll(receipt.isEmpty() ? List.of() : List.of(receipt));
    return StoredFields.write(fields, !key.contains(KeyRange.NULL));
  }
}
