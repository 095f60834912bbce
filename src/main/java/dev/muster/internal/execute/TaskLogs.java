package dev.muster.internal.execute;

import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.LogStore;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Saves what handlers log, in the background and in small writes, so that logging neither blocks a
 * handler nor crowds out claims. When lines come faster than they can be saved, the oldest go.
 */
public final class TaskLogs {
  private static final Logger LOG = LoggerFactory.getLogger(TaskLogs.class);
  private static final int MAX_LINE = 4_000;
  private static final int MAX_UNSAVED_CHARS = 8 << 20;
  private static final int OVERHEAD_CHARS = 100;
  private static final int BATCH_CHARS = 128 << 10;
  private static final Duration EVERY = Duration.ofMillis(250);
  private static final Duration LAST_WRITES = Duration.ofSeconds(2);

  private final LogStore store;
  private final Map<ClaimKey, Map<Integer, LogStore.Line>> unsaved = new LinkedHashMap<>();
  private long unsavedChars;

  TaskLogs(LogStore store) {
    this.store = store;
  }

  /** Adds a line to the log of the task that this thread is handling, if there is one. */
  public static void logOnThisThread(Supplier<String> line) {
    RunningTask task = Attempts.current();
    if (task != null) {
      task.log(line.get());
    }
  }

  void add(ClaimKey key, long number, String text) {
    String safe = Texts.cut(Texts.lines(Texts.cut(text, MAX_LINE)).stripTrailing(), MAX_LINE);
    keep(new LogStore.Line(key, number, System.nanoTime(), safe));
  }

  /** Takes at most a fifth of the connection's time. */
  Duration step() {
    long start = System.nanoTime();
    return saveBatch(null) ? Duration.ofNanos(4 * (System.nanoTime() - start)) : EVERY;
  }

  /** Before a failure is recorded, so that whoever sees it finds its log. It stops nothing. */
  void saveNow(@Nullable ClaimKey only) {
    long start = System.nanoTime();
    try {
      boolean more = true;
      while (more && System.nanoTime() - start < LAST_WRITES.toNanos()) {
        more = saveBatch(only);
      }
    } catch (MusterException e) {
      LOG.debug("Could not save a task's log", e);
    }
  }

  /** True if more may be left. */
  private boolean saveBatch(@Nullable ClaimKey only) {
    List<LogStore.Line> batch = nextBatch(only);
    if (batch.isEmpty()) {
      return false;
    }
    try {
      store.save(batch);
    } catch (MusterException e) {
      // Text that the database's encoding lacks would otherwise hold up every later line.
      if (Errors.sqlState(e).startsWith("22")) {
        store.save(batch.stream().map(TaskLogs::inAscii).toList());
      } else {
        throw e;
      }
    }
    batch.forEach(this::forget);
    return batch.stream().mapToLong(TaskLogs::size).sum() >= BATCH_CHARS;
  }

  private synchronized List<LogStore.Line> nextBatch(@Nullable ClaimKey only) {
    List<LogStore.Line> batch = new ArrayList<>();
    long chars = 0;
    for (ClaimKey key : only == null ? unsaved.keySet() : Set.of(only)) {
      for (LogStore.Line line : unsaved.getOrDefault(key, Map.of()).values()) {
        batch.add(line);
        chars += size(line);
        if (chars >= BATCH_CHARS) {
          unsaved.put(key, unsaved.remove(key)); // to the back, so that other tasks get a turn
          return batch;
        }
      }
    }
    return batch;
  }

  private synchronized void keep(LogStore.Line line) {
    LogStore.Line replaced =
        unsaved.computeIfAbsent(line.key(), key -> new LinkedHashMap<>()).put(line.slot(), line);
    unsavedChars += size(line) - (replaced == null ? 0 : size(replaced));
    while (unsavedChars > MAX_UNSAVED_CHARS) {
      forget(unsaved.values().iterator().next().values().iterator().next());
    }
  }

  private synchronized void forget(LogStore.Line line) {
    Map<Integer, LogStore.Line> lines = unsaved.get(line.key());
    if (lines != null && lines.remove(line.slot(), line)) {
      unsavedChars -= size(line);
      if (lines.isEmpty()) {
        unsaved.remove(line.key());
      }
    }
  }

  private static LogStore.Line inAscii(LogStore.Line line) {
    return new LogStore.Line(
        line.key(), line.number(), line.nanos(), line.text().replaceAll("\\P{ASCII}", "?"));
  }

  private static long size(LogStore.Line line) {
    return (long) line.text().length() + OVERHEAD_CHARS;
  }
}
