package dev.muster.internal.sweep.key;

import dev.muster.internal.text.Texts;
import java.util.List;

/** The keys above {@code low}, or from it, up to and including {@code high}. */
public record KeyRange(List<String> low, boolean includesLow, List<String> high) {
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
    return key.size() == 1 ? key.get(0) : "(" + String.join(", ", key) + ")";
  }

  @Override
  public String toString() {
    String start = (includesLow ? "from " : "after ") + Texts.quote(show(low));
    return equals(UNKNOWN) ? "not yet known" : start + " to " + Texts.quote(show(high));
  }
}
