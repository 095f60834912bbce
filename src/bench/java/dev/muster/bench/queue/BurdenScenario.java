package dev.muster.bench.queue;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.admin.StagedCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import dev.muster.job.TaskSource;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** Muster under what slows a queue table down, each in turn with a plain run. */
record BurdenScenario(Bench bench) {
  private static final String PLAIN = "Muster, plain";
  private static final int HISTORY_RUNS = 25;

  private static final String FINISHED =
      """
      INSERT INTO muster_tasks (run_id, name, state, token, node, claimed_at, heartbeat_at, finished_at)
      SELECT ?, i, 'succeeded', 1, 'gone', now(), now(), now() FROM generate_series(1, ?) i""";

  private static final String WAITING =
      """
      INSERT INTO muster_tasks (run_id, name, due_at)
      SELECT ?, i, CASE WHEN ? THEN now() + interval '1 day' + i * interval '1 ms' END FROM generate_series(1, ?) i""";

  void run() throws Exception {
    Options options = bench.options();
    Map<String, Trial<Measurement>> trials = new LinkedHashMap<>();
    Map<String, Double> targets = new LinkedHashMap<>();
    trials.put(
        PLAIN, warmUp -> bench.measureFresh(new MusterContender(), tasks(warmUp), Bench.PATIENCE));
    try (TestDatabase history = bench.server().createDatabase();
        TestDatabase waiting = bench.server().createDatabase()) {
      if (options.runs("snapshot")) {
        String name = "Muster, an old snapshot held open";
        trials.put(
            name,
            warmUp ->
                bench.measureFresh(BurdenScenario::underSnapshot, tasks(warmUp), Bench.PATIENCE));
        targets.put(name, 0.8);
      }
      if (options.runs("history")) {
        String name = Report.format("Muster, %,d finished tasks kept", options.number("history"));
        stage(history, this::stageHistory);
        trials.put(name, warmUp -> measure(new MusterContender(), history, warmUp));
        targets.put(name, 0.85);
      }
      if (options.runs("waiting")) {
        String name = Report.format("Muster, %,d tasks that cannot run", options.number("waiting"));
        stage(waiting, this::stageWaiting);
        trials.put(
            name,
            warmUp ->
                measure(new MusterContender(held("paused"), held("backing-off")), waiting, warmUp));
        targets.put(name, 0.85);
      }
      Map<String, Series> results = bench.alternate(trials);
      if (waiting.queryBoolean("SELECT to_regclass('muster_tasks') IS NOT NULL")) {
        long left =
            waiting.queryLong(
                "SELECT count(*) FROM muster_tasks WHERE state = 'waiting' AND token = 0");
        if (left != 3L * third()) {
          throw new IllegalStateException("only " + left + " of the staged tasks stayed waiting");
        }
      }
      results.forEach(bench.report()::rates);
      targets.forEach(
          (name, target) ->
              bench
                  .report()
                  .ratio(
                      name + ", against plain",
                      results.get(name).drainRate(),
                      results.get(PLAIN).drainRate(),
                      target));
    }
  }

  private int tasks(boolean warmUp) {
    return Math.max(1, bench.options().tasks() / (warmUp ? 5 : 1));
  }

  private int third() {
    return (bench.options().number("waiting") + 2) / 3;
  }

  /** Vacuums afterwards, or autovacuum would do it during another's measurement. */
  private Measurement measure(Contender muster, TestDatabase database, boolean warmUp)
      throws Exception {
    Measurement measurement = bench.measure(muster, database, tasks(warmUp), Bench.PATIENCE);
    database.execute("VACUUM muster_tasks");
    return measurement;
  }

  private static Measurement underSnapshot(String url, int tasks, Duration cap) throws Exception {
    try (HikariDataSource pool = Bench.pool(url, 4);
        Handle old = Jdbi.open(url)) {
      Bench.muster(pool).close();
      old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ");
      String runs = "SELECT count(*) FROM muster_runs";
      Ledger.count(old, runs);
      Measurement measurement = new MusterContender().measure(url, tasks, cap);
      if (Ledger.count(old, runs) != 0) {
        throw new IllegalStateException("the snapshot was not held");
      }
      old.execute("ROLLBACK");
      return measurement;
    }
  }

  private void stage(TestDatabase database, Consumer<StagedCluster> rows) {
    try (HikariDataSource pool = database.pool(4)) {
      Bench.muster(pool).close();
      rows.accept(new StagedCluster(database, pool, Bench.SCHEDULER));
    }
    database.execute("VACUUM ANALYZE");
    bench
        .report()
        .progress(
            "staged %,d tasks",
            database.queryLong("SELECT count(*) FROM muster_tasks WHERE kind = 'work'"));
  }

  private void stageHistory(StagedCluster cluster) {
    cluster.job(MusterContender.JOB);
    for (int i = 0; i < HISTORY_RUNS; i++) {
      long run = cluster.run(MusterContender.JOB, "5min");
      cluster.execute(FINISHED, run, (bench.options().number("history") + i) / HISTORY_RUNS);
      cluster.close(run, "succeeded", "1min");
    }
  }

  /** A third each: paused, backing off, and of a job that no live node has. */
  private void stageWaiting(StagedCluster cluster) {
    for (String job : List.of("paused", "backing-off", "no-node")) {
      cluster.job(job);
      long run = cluster.run(job, "5min");
      cluster.execute(WAITING, run, job.equals("backing-off"), third());
      if (job.equals("paused")) {
        cluster.admin().pauseRun(run);
      }
    }
  }

  private static Job held(String name) {
    return Job.named(name).tasks(TaskSource.of("unused")).handler(task -> {}).build();
  }
}
