package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.StoredFields;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * A sweep task's checkpoint.
 *
 * @param key the last key that is done, or empty before the first batch
 */
record SweepCursor(List<String> key, long visited, long changed) {
  static final SweepCursor START = new SweepCursor(List.of(), 0, 0);

  static SweepCursor read(String checkpoint) {
    StoredFields fields = new StoredFields(checkpoint);
    return new SweepCursor(
        fields.next((int) fields.nextLong()), fields.nextLong(), fields.nextLong());
  }

  String checkpoint() {
    List<Object> fields = new ArrayList<>();
    fields.add(key.size());
    fields.addAll(key);
    Collections.addAll(fields, visited, changed);
    return StoredFields.write(fields, true);
  }
}
