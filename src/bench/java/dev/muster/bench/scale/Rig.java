package dev.muster.bench.scale;

import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.fixture.PostgresServer;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.TaskSource;
import java.time.Duration;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** What one benchmark works with: the server, its sizes, its waits and its lines of the report. */
record Rig(String name, PostgresServer server, ScaleOptions options, int rounds, Report report) {
  /** What "the same cost" allows for each task or job: a larger index is a level deeper. */
  static final double MOST_GROWTH = 1.5;

  static double millisSince(long nanoTime) {
    return (System.nanoTime() - nanoTime) / 1e6;
  }

  /** The tasks are named by their numbers, from zero. */
  static TaskSource numbered(int tasks) {
    return plan -> IntStream.range(0, tasks).forEach(i -> plan.add(Integer.toString(i)));
  }

  int size(int full) {
    return options.size(full);
  }

  /** A warm-up gets half. */
  int size(int full, boolean warmUp) {
    return size(warmUp ? full / 2 : full);
  }

  Duration patience() {
    return options.patience();
  }

  MeteredDatabase database() {
    return new MeteredDatabase(server.createDatabase());
  }

  <T> Map<String, Trial.Rounds<T>> alternate(Map<String, Trial<T>> trials) throws Exception {
    return Trial.alternate(trials, rounds, report);
  }

  void await(String what, BooleanSupplier condition) throws InterruptedException {
    if (!holdsWithin(patience(), condition)) {
      throw gaveUp(what);
    }
  }

  static boolean holdsWithin(Duration limit, BooleanSupplier condition)
      throws InterruptedException {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      if (millisSince(start) > limit.toMillis()) {
        return false;
      }
      Thread.sleep(5);
    }
    return true;
  }

  /** Waits for the run, and fails unless exactly that many tasks succeeded. */
  void awaitSuccess(Run run, long tasks) {
    RunResult result = run.await(patience()).orElseThrow(() -> gaveUp("the end of " + run));
    if (!result.succeeded() || result.succeededTasks() != tasks) {
      throw new IllegalStateException("expected " + tasks + " tasks to succeed, but got " + result);
    }
  }

  IllegalStateException gaveUp(String what) {
    return new IllegalStateException(
        "gave up after " + patience().toSeconds() + " s of waiting for " + what);
  }

  void figure(String measure, String result) {
    report.figure(titled(measure), result);
  }

  void target(String measure, String result, String target, boolean hit) {
    report.target(titled(measure), result, target, hit);
  }

  void ratio(String measure, double rate, double base, double least) {
    report.ratio(titled(measure), rate, base, least);
  }

  /** Holds a cost at the larger size against that at the smaller. */
  void growth(String measure, double large, double small) {
    target(
        measure,
        Report.format("%.2f x (%,.2f against %,.2f)", large / small, large, small),
        Report.format("at most %.2f x", MOST_GROWTH),
        large / small <= MOST_GROWTH);
  }

  private String titled(String measure) {
    return "`" + name + "`: " + measure;
  }
}
