package dev.muster.bench.queue;

import dev.muster.fixture.PostgresServer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jdbi.v3.core.Jdbi;

/**
 * Prints progress to standard error as it comes, and Markdown tables to standard output at the end.
 */
public final class Report {
  private final long start = System.nanoTime();
  private final List<String> rates = new ArrayList<>();
  private final List<String> targets = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();

  public static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }

  public void progress(String pattern, Object... values) {
    System.err.println(
        format("[%4.0f s] ", (System.nanoTime() - start) / 1e9) + format(pattern, values));
  }

  public void note(String pattern, Object... values) {
    notes.add("- " + format(pattern, values));
  }

  void rates(String name, Series series) {
    var range = series.rounds().stream().mapToDouble(Measurement::drainRate).summaryStatistics();
    rates.add(
        format(
            "| %s | %,.0f | %,.0f to %,.0f | %,.0f | %,.0f | %,.0f of %,.0f | %d |",
            name,
            series.drainRate(),
            range.getMin(),
            range.getMax(),
            series.median(Measurement::enqueueRate),
            series.overallRate(),
            series.median(Measurement::completed),
            series.median(Measurement::queued),
            series.rounds().stream().mapToLong(Measurement::repeats).sum()));
  }

  public void ratio(String measure, double rate, double base, double least) {
    target(
        measure,
        format("%.2f x (%,.0f against %,.0f a second)", rate / base, rate, base),
        format("at least %.2f x", least),
        base > 0 && rate / base >= least);
  }

  public void target(String measure, String result, String target, boolean hit) {
    targets.add(format("| %s | %s | %s | %s |", measure, result, target, hit ? "hit" : "MISS"));
    progress("%s: %s", measure, result);
  }

  /** A figure that has no target. */
  public void figure(String measure, String result) {
    targets.add(format("| %s | %s | | |", measure, result));
    progress("%s: %s", measure, result);
  }

  /** Opens the notes with the server and the machine. */
  public void describe(PostgresServer server, Map<String, String> settings) {
    note(
        "PostgreSQL %s with %s; Java %s; %d cores, shared by server and clients.",
        Jdbi.create(server.url())
            .withHandle(handle -> handle.select("SHOW server_version").mapTo(String.class).one()),
        settings,
        Runtime.version(),
        Runtime.getRuntime().availableProcessors());
  }

  public void print() {
    section(
        "| Tasks a second | Drain | Range | Enqueue | Both | Completed | Ran twice |\n|---|--:|--:|--:|--:|--:|--:|",
        rates);
    section("| Measure | Result | Target | |\n|---|---|---|---|", targets);
    section("Method:\n", notes);
  }

  private static void section(String head, List<String> lines) {
    if (!lines.isEmpty()) {
      System.out.println("\n" + head + "\n" + String.join("\n", lines));
    }
  }
}
