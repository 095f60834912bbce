package dev.muster.bench.scale;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.bench.queue.Bench;
import dev.muster.bench.queue.KeyedPeers;
import dev.muster.bench.queue.Ledger;
import dev.muster.bench.queue.Report;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import dev.muster.queue.TaskQueue;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jdbi.v3.core.Jdbi;

/** A million keys' schedules over 400 zones, a tenth of them due in the same second. */
record KeySchedules(Rig rig) {
  private static final TaskQueue<String> REPORTS = TaskQueue.of("reports", String.class);
  private static final int ZONES = 400;
  private static final int PUTS = 1_000;
  private static final Duration IDLE = Duration.ofSeconds(4);

  // The rows that a put writes, in one statement, since a million commits would take minutes.
  private static final String STAGE =
      """
      INSERT INTO muster_schedules (run_id, scheduler, key, schedule, payload, next_at, due_at, written_at)
      SELECT ?, ?, 'tenant-' || i, s.schedule, i, s.at, s.at, now()
      FROM generate_series(0, ? - 1) i JOIN (
        SELECT schedule, at::timestamptz, n FROM unnest(string_to_array(?, '|'), string_to_array(?, '|')) WITH ORDINALITY u (schedule, at, n)
      ) s ON s.n = 1 + i / 10 % ?
      WHERE (i % 10 = 0) = ?""";

  private static final String STILL_DUE =
      "SELECT count(*) FROM (SELECT FROM muster_schedules WHERE run_id + 0 = ? AND NOT paused AND due_at = ?::timestamptz ORDER BY key DESC LIMIT 1) s";

  void run() throws Exception {
    int stored = rig.size(1_000_000);
    int due = (stored + 9) / 10;
    long run = QueueIds.run(Bench.SCHEDULER, REPORTS.name());
    Ledger ledger = new Ledger(due);
    Map<Instant, Long> ticks = new ConcurrentHashMap<>();
    try (MeteredDatabase database = rig.database()) {
      database.execute("ALTER TABLE muster_schedules SET (autovacuum_enabled = off)");
      Job reports =
          REPORTS.job((task, number) -> ledger.ran(Integer.parseInt(number) / 10)).build();
      Job tick =
          Job.named("tick")
              .handler(task -> ticks.put(task.fireTime(), millisAfter(task.fireTime())))
              .build();
      TaskSchedulerManager node = database.start(database.node(reports, tick));
      Admin admin = database.admin();
      Instant later = Instant.now().truncatedTo(ChronoUnit.MINUTES).plus(Duration.ofHours(6));
      IntStream.range(0, 10)
          .forEach(i -> admin.putSchedule(REPORTS.task("0").key("few-" + i), dailyAt(later, i)));
      idle(database);
      Cost few = idle(database);

      stage(database, run, stored, false, 10 * ZONES, i -> later.plusSeconds(60L * (i / ZONES)));
      database.settle();
      Instant moment = Instant.now().truncatedTo(ChronoUnit.SECONDS).plusSeconds(10 + due / 15_000);
      stage(database, run, stored, true, ZONES, i -> moment);
      database.execute("ANALYZE muster_schedules");
      // Staged rows tell the leader of nothing, so one of those that are due is put properly.
      admin.putSchedule(REPORTS.task("0").key("tenant-0").group("first"), dailyAt(moment, 0));
      Cost many = idle(database);
      rig.growth(
          Report.format("buffers in 4 idle seconds, with %,d schedules against ten", stored),
          many.buffers(),
          few.buffers());
      rig.growth("statements when idle, the same", many.statements(), few.statements());

      admin.overrideSchedule("tick", Schedule.fixedRate(Duration.ofSeconds(1)).startingAt(moment));
      if (millisAfter(moment) > 0) {
        throw new IllegalStateException("the schedules were not staged by their fire time");
      }
      Thread.sleep(-millisAfter(moment));
      while (database.count(STILL_DUE, run, moment.toString()) > 0) {
        if (millisAfter(moment) > rig.patience().toMillis()) {
          throw rig.gaveUp("the firings");
        }
        Thread.sleep(100);
      }
      long enqueued = millisAfter(moment);
      rig.target(
          Report.format("%,d due in one second, all enqueued", due),
          Report.format("%,d ms", enqueued),
          "within 10 s",
          enqueued <= 10_000);
      boolean all = Rig.holdsWithin(rig.patience(), () -> ledger.started() == due);
      long ran = millisAfter(moment);
      rig.figure(
          "their handlers",
          Report.format(
              "%,d of %,d in %,d ms, %,.0f/s",
              ledger.started(), due, ran, ledger.started() * 1e3 / ran));
      if (all) {
        ledger.requireOnce(due);
      }
      if (database.count(
              "SELECT count(*) FROM muster_tasks WHERE run_id = ? AND fire_at = ?::timestamptz",
              run,
              moment.toString())
          != due) {
        throw new IllegalStateException("not every firing was enqueued once");
      }
      // A firing that was skipped is served by the next that ran.
      Instant end = moment.plusMillis(enqueued);
      rig.await("a later tick", () -> ticks.keySet().stream().anyMatch(end::isBefore));
      long worst = 0;
      NavigableMap<Instant, Long> started = new TreeMap<>(ticks);
      for (Instant time = moment; !time.isAfter(end); time = time.plusSeconds(1)) {
        Map.Entry<Instant, Long> served = started.ceilingEntry(time);
        worst =
            Math.max(worst, Duration.between(time, served.getKey()).toMillis() + served.getValue());
      }
      rig.target(
          "another job's firings meanwhile, worst start",
          Report.format("%,d ms late", worst),
          "within 1 s",
          worst <= 1_000);

      node.close();
      puts(database, later);
    }
  }

  /** Through a proxy that delays each message, the time of a put is its count of round trips. */
  private void puts(MeteredDatabase database, Instant later) {
    long start = System.nanoTime();
    IntStream.range(0, PUTS)
        .forEach(
            i ->
                database.admin().putSchedule(REPORTS.task("0").key("new-" + i), dailyAt(later, i)));
    rig.figure(
        "puts from one thread, each committed",
        Report.format("%,.0f/s", PUTS * 1e3 / Rig.millisSince(start)));
    try (FaultProxy proxy = FaultProxy.to(database.url());
        HikariDataSource pool = Bench.pool(proxy.url(), 1);
        PostgresDistributeFeature distant =
            PostgresDistributeFeature.builder(pool).schema("public").build()) {
      Admin admin = distant.admin(Bench.SCHEDULER);
      IntConsumer put =
          i -> admin.putSchedule(REPORTS.task("0").key("far-" + i), dailyAt(later, i));
      put.accept(0);
      proxy.delay(Duration.ofMillis(25));
      double one = Jdbi.create(pool).withHandle(handle -> time(i -> handle.execute("SELECT 1")));
      double trips = time(put) / one;
      rig.target("round trips a put", Report.format("%.2f", trips), "1", trips < 1.5);
    }
  }

  private static double time(IntConsumer call) {
    long start = System.nanoTime();
    IntStream.rangeClosed(1, 20).forEach(call);
    return Rig.millisSince(start);
  }

  private Cost idle(MeteredDatabase database) throws InterruptedException {
    database.resetMeter();
    Thread.sleep(IDLE.toMillis());
    return database.cost(1, IDLE.toMillis());
  }

  private static void stage(
      MeteredDatabase database,
      long run,
      int keys,
      boolean due,
      int kinds,
      IntFunction<Instant> time) {
    database.execute(
        STAGE,
        run,
        Bench.SCHEDULER,
        keys,
        IntStream.range(0, kinds)
            .mapToObj(i -> dailyAt(time.apply(i), i).toString())
            .collect(Collectors.joining("|")),
        IntStream.range(0, kinds)
            .mapToObj(i -> time.apply(i).toString())
            .collect(Collectors.joining("|")),
        kinds,
        due);
  }

  private static Schedule dailyAt(Instant time, int number) {
    ZoneId zone = KeyedPeers.zone(number);
    return Schedule.cron(KeyedPeers.dailyAt(time, zone), zone);
  }

  /** The server is on this host, so its clock is this one. */
  private static long millisAfter(Instant time) {
    return Duration.between(time, Instant.now()).toMillis();
  }

  /** The peers have no step between a firing and its handler, so their handlers are timed. */
  void peers() throws Exception {
    Duration cap = rig.patience().dividedBy(2);
    try (TestDatabase database = rig.server().createDatabase()) {
      rig.figure(
          "db-scheduler, tuned", KeyedPeers.dbScheduler(database.url(), rig.size(1_000_000), cap));
    }
    try (TestDatabase database = rig.server().createDatabase()) {
      rig.figure("Quartz, tuned", KeyedPeers.quartz(database.url(), rig.size(100_000), cap));
    }
  }
}
