package dev.muster.bench.events;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.bench.queue.Bench;
import dev.muster.bench.queue.Ledger;
import dev.muster.bench.queue.ProcessContender;
import dev.muster.bench.queue.Report;
import dev.muster.bench.queue.Trial;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import java.sql.Connection;
import java.sql.DriverManager;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The cases of the {@code queues} benchmark. Each has a new database. */
public final class EventCases {
  private static final Duration WARM_UP = Duration.ofSeconds(4);
  private static final int GROUPS = 10_000;

  private final PostgresServer server;
  private final Report report;
  private final Duration time;
  private final int percent;
  private double plain;

  /** Rates are measured for that long, and sizes are that share of the full ones. */
  public EventCases(PostgresServer server, Report report, Duration time, int percent) {
    this.server = server;
    this.report = report;
    this.time = time;
    this.percent = percent;
  }

  /** Measures the plain case again, so that each ratio has a recent base. */
  public void plain() throws Exception {
    plain = rate("Muster", url -> new MusterBroker(url, 0).start());
  }

  public void bare() throws Exception {
    report.ratio("Against bare SQL", plain, rate("Bare SQL", BareSqlBroker::new), 0.75);
  }

  public void peers() throws Exception {
    report.ratio(
        "Against tuned db-scheduler", plain, rate("db-scheduler", Peers::dbScheduler), 1.5);
    report.ratio("Against JobRunr", plain, rate("JobRunr", Peers::jobRunr), 1);
    if (ProcessContender.installGraphile()) {
      report.ratio(
          "Against tuned Graphile Worker", plain, rate("Graphile Worker", Peers::graphile), 1);
    }
  }

  /** The writer that holds the snapshot has enqueued a task, and commits it at the end. */
  public void snapshot() throws Exception {
    Duration held = Duration.ofSeconds(180).multipliedBy(percent).dividedBy(100);
    try (TestDatabase database = server.createDatabase();
        MusterBroker broker = new MusterBroker(database.url(), 0).start();
        Connection writer = DriverManager.getConnection(database.url())) {
      writer.setAutoCommit(false);
      writer.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
      broker.admin.within(writer).enqueue(MusterBroker.task(MusterBroker.LATE));
      try (Load load = new Load(database.url(), broker, 0)) {
        Load.Rates rates = load.measure(held.minus(time), time);
        report.ratio(
            "At the end of a writer's snapshot of " + held.toSeconds() + " s",
            rates.rate(),
            plain,
            0.85);
        writer.commit();
        long committed = System.nanoTime();
        TestCluster.await("the late task", () -> broker.handledAt.containsKey(MusterBroker.LATE));
        double millis = (broker.handledAt.get(MusterBroker.LATE) - committed) / 1e6;
        report.target(
            "That writer's own task, under full load",
            Report.format("starts after %,.0f ms", millis),
            "within 1 s",
            millis < 1_000);
      }
    }
  }

  public void groups() throws Exception {
    int blocked = 10_000 * percent;
    double rate =
        rate(
            "Groups",
            url -> {
              MusterBroker broker = new MusterBroker(url, GROUPS);
              broker.admin.enqueue(
                  Collections.nCopies(
                      blocked, MusterBroker.task(MusterBroker.BLOCKS).group("dead")));
              return broker.start();
            });
    report.ratio(
        Report.format("%,d ordered groups, and a blocked one of %,d", GROUPS, blocked),
        rate,
        plain,
        0.6);
  }

  public void delayed() throws Exception {
    int waiting = 50_000 * percent;
    double rate =
        rate(
            "Delayed",
            url -> {
              MusterBroker broker = new MusterBroker(url, 0);
              broker.admin.enqueue(
                  Collections.nCopies(waiting, MusterBroker.task(0).after(Duration.ofDays(3))));
              return broker.start();
            });
    report.ratio(Report.format("%,d delayed tasks waiting", waiting), rate, plain, 0.85);
  }

  /** Each is timed from its first handler call to its last. */
  public void bulk() throws Exception {
    int tasks = 2_000 * percent;
    Map<String, Trial<Double>> trials = new LinkedHashMap<>();
    trials.put("a run", warmUp -> drain(tasks, false));
    trials.put("a queue", warmUp -> drain(tasks, true));
    var rates = Trial.alternate(trials, 3, report);
    report.ratio(
        Report.format("Draining %,d enqueued in bulk, against a run", tasks),
        rates.get("a queue").median(rate -> rate),
        rates.get("a run").median(rate -> rate),
        0.7);
  }

  public void latency() throws Exception {
    try (TestDatabase database = server.createDatabase();
        MusterBroker broker = new MusterBroker(database.url(), 0).start()) {
      latency(database, broker, "at half load", plain / 2, 20, 100);
      latency(database, broker, "idle, at 8 a second", 8, 20, 100);
      broker.fromSql = true;
      latency(database, broker, "from SQL, at 2 a second", 2, 1_000, 1_000);
    }
  }

  /** The table and its indexes, with autovacuum at its defaults and tasks kept for ten seconds. */
  public void steady() throws Exception {
    try (TestDatabase database = server.createDatabase();
        MusterBroker broker = new MusterBroker(database.url(), 0, Duration.ofSeconds(10)).start();
        Load load = new Load(database.url(), broker, 1_000)) {
      List<Long> sizes = new ArrayList<>();
      for (int minute = 0; minute < 12 * percent / 100; minute++) {
        Load.Rates rates = load.measure(Duration.ZERO, Duration.ofMinutes(1));
        sizes.add(database.queryLong("SELECT pg_total_relation_size('muster_tasks') >> 20"));
        report.progress("%s MB, at %s", sizes.get(minute), rates);
      }
      report.figure("Megabytes after each minute at 1,000 a second", sizes.toString());
    }
  }

  private void latency(
      TestDatabase database, MusterBroker broker, String when, double rate, int median, int p99)
      throws Exception {
    try (Load load = new Load(database.url(), broker, rate)) {
      Thread.sleep(WARM_UP.toMillis());
      broker.committedAt.clear();
      broker.timing = true;
      load.measure(Duration.ZERO, time);
    }
    // The first may have been handled before the timing began.
    List<Long> timed =
        broker.committedAt.keySet().stream().sorted().skip(rate > 100 ? 100 : 1).toList();
    TestCluster.await("the last tasks", () -> broker.handledAt.keySet().containsAll(timed));
    double[] millis =
        timed.stream()
            .mapToDouble(
                order -> (broker.handledAt.get(order) - broker.committedAt.get(order)) / 1e6)
            .sorted()
            .toArray();
    broker.timing = false;
    broker.handledAt.clear();
    double middle = millis[millis.length / 2];
    double worst = millis[millis.length * 99 / 100];
    report.target(
        "Commit to handler, " + when,
        Report.format("median %.1f ms and p99 %.1f ms, of %,d", middle, worst, millis.length),
        Report.format("under %,d and %,d ms", median, p99),
        middle < median && worst < p99);
  }

  private double drain(int tasks, boolean queued) throws Exception {
    Ledger ledger = new Ledger(tasks);
    Job job =
        queued
            ? MusterBroker.EVENTS.job((task, event) -> ledger.ran((int) event.order())).build()
            : Job.named("run")
                .tasks(plan -> IntStream.range(0, tasks).forEach(i -> plan.add("" + i)))
                .handler(task -> ledger.ran(Integer.parseInt(task.name())))
                .build();
    try (TestDatabase database = server.createDatabase();
        HikariDataSource pool = Bench.pool(database.url(), Bench.POOL);
        PostgresDistributeFeature distribute = Bench.muster(pool);
        TaskSchedulerManager node =
            TaskSchedulerManager.builder(Bench.SCHEDULER, distribute)
                .threads(Bench.THREADS)
                .addJob(job)
                .build()) {
      node.start();
      database.execute("CHECKPOINT");
      if (queued) {
        node.admin().enqueue(IntStream.range(0, tasks).mapToObj(MusterBroker::task).toList());
      } else {
        node.trigger("run");
      }
      long first = ledger.awaitFirst(Duration.ofMinutes(1));
      TestCluster.await("the drain", () -> ledger.started() == tasks);
      double rate = tasks * 1e9 / (System.nanoTime() - first);
      ledger.requireOnce(tasks);
      return rate;
    }
  }

  private double rate(String name, Broker.Factory factory) throws Exception {
    try (TestDatabase database = server.createDatabase();
        Broker broker = factory.start(database.url())) {
      database.execute("CHECKPOINT");
      System.gc();
      try (Load load = new Load(database.url(), broker, 0)) {
        Load.Rates rates = load.measure(WARM_UP, time);
        report.progress("%s: %s", name, rates);
        return rates.rate();
      }
    }
  }
}
