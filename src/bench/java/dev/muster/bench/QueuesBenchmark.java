package dev.muster.bench;

import dev.muster.bench.events.EventCases;
import dev.muster.bench.queue.QueueBenchmark;
import dev.muster.bench.queue.Report;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestPostgres;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;

/**
 * Queues, consumed while they are produced. Arguments: seconds a rate, percent of the sizes, and
 * cases.
 */
public final class QueuesBenchmark {
  private static final List<String> DEFAULT =
      List.of(
          "plain",
          "plain",
          "bare",
          "peers",
          "plain",
          "snapshot",
          "plain",
          "groups",
          "plain",
          "delayed",
          "bulk",
          "latency");

  private QueuesBenchmark() {}

  public static void main(String[] arguments) throws Exception {
    Duration time = Duration.ofSeconds(arguments.length > 0 ? Integer.parseInt(arguments[0]) : 15);
    int percent = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 100;
    Report report = new Report();
    try (PostgresServer server = TestPostgres.startPrivate(QueueBenchmark.SETTINGS)) {
      report.describe(server, QueueBenchmark.SETTINGS);
      EventCases cases = new EventCases(server, report, time, percent);
      for (String name :
          arguments.length > 2 ? List.of(arguments).subList(2, arguments.length) : DEFAULT) {
        switch (name) {
          case "plain" -> cases.plain();
          case "bare" -> cases.bare();
          case "peers" -> cases.peers();
          case "snapshot" -> cases.snapshot();
          case "groups" -> cases.groups();
          case "delayed" -> cases.delayed();
          case "bulk" -> cases.bulk();
          case "latency" -> cases.latency();
          case "steady" -> cases.steady();
          default ->
              throw new IllegalArgumentException(
                  "there is no case "
                      + name
                      + "; use steady, or one of "
                      + new LinkedHashSet<>(DEFAULT));
        }
      }
    }
    report.print();
    System.exit(0); // a peer may have left threads behind
  }
}
