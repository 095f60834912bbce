package dev.muster.internal.runtime;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;

/** Keys that each come due at a time, on any one clock. Not for several threads. */
public final class Timers<K> {
  public static final long NEVER = Long.MAX_VALUE;

  private final Map<K, Timer<K>> byKey = new HashMap<>();
  private final NavigableSet<Timer<K>> byTime =
      new TreeSet<>(Comparator.<Timer<K>>comparingLong(Timer::at).thenComparingLong(Timer::number));
  private long made;

  private record Timer<K>(K key, long at, long number) {}

  /** Sets the key's time, or clears it if that is {@link #NEVER}. */
  public void set(K key, long at) {
    Timer<K> before = byKey.get(key);
    if (before != null && before.at() == at) {
      return;
    }
    remove(key);
    if (at != NEVER) {
      Timer<K> timer = new Timer<>(key, at, made++);
      byKey.put(key, timer);
      byTime.add(timer);
    }
  }

  /** Sets the key's time, unless it has an earlier one. */
  public void byLatest(K key, long at) {
    Timer<K> before = byKey.get(key);
    set(key, before == null ? at : Math.min(before.at(), at));
  }

  /** Returns whether the key had a time. */
  public boolean remove(K key) {
    Timer<K> timer = byKey.remove(key);
    return timer != null && byTime.remove(timer);
  }

  /** Removes and returns the keys that are due, the earliest first. */
  public List<K> takeDue(long now, int most) {
    List<K> due = new ArrayList<>();
    while (due.size() < most && next() <= now) {
      K key = byTime.first().key();
      remove(key);
      due.add(key);
    }
    return due;
  }

  public boolean has(K key) {
    return byKey.containsKey(key);
  }

  public long next() {
    return byTime.isEmpty() ? NEVER : byTime.first().at();
  }

  public int size() {
    return byKey.size();
  }
}
