package dev.muster.internal.sweep.key;

import dev.muster.internal.text.Texts;
import java.util.List;

/**
 * The keys after {@code low}, or from it, up to and including {@code high}, in the order of the
 * walk. An end without the columns that break ties stands for all rows that have its values.
 */
public record KeyRange(List<String> low, boolean includesLow, List<String> high) {
  /** Stands for a null in a key. No text of PostgreSQL's holds this character. */
  public static final String NULL = "\0";

  /** Stands for all of a table that was locked at planning. Its task finds the keys. */
  public static final KeyRange UNKNOWN = new KeyRange(List.of(), true, List.of());

  /** The part up to and including the key. */
  public KeyRange upTo(List<String> key) {
    return new KeyRange(low, includesLow, key);
  }

  /** The part above the key. */
  public KeyRange after(List<String> key) {
    return new KeyRange(key, false, high);
  }

  /** True only if no key can be in the range. */
  public boolean isSpent() {
    return !includesLow && low.equals(high);
  }

  /** A key as people read it. */
  public static String show(List<String> key) {
    String values = String.join(", ", key).replace(NULL, "NULL");
    return key.size() == 1 ? values : "(" + values + ")";
  }

  @Override
  public String toString() {
    String start = (includesLow ? "from " : "after ") + Texts.quote(show(low));
    return equals(UNKNOWN) ? "not yet known" : start + " to " + Texts.quote(show(high));
  }
}
