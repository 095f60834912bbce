package dev.muster.bench;

import dev.muster.admin.Admin;
import dev.muster.admin.JobQuery;
import dev.muster.admin.RunQuery;
import dev.muster.admin.StagedCluster;
import dev.muster.dashboard.Dashboard;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.RunState;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * Times each dashboard page, and the reads behind {@code status}, on a run of a million tasks (or
 * as many as the argument says): just planned, half-way, and closed. A second argument, {@code
 * queue}, puts them in a queue of 10,000 groups. The rows are staged with SQL, and nothing is
 * vacuumed by hand. Beside the run are 200 jobs with 50 runs each and a history of 100,000 entries,
 * and the task that is shown has logged 5,000 lines.
 */
public final class PagesBenchmark {
  private static final int WARM_UPS = 3;
  private static final int SAMPLES = 9;

  private static final String HISTORY =
      """
      WITH jobs AS (
        INSERT INTO muster_jobs (scheduler, name, schedule, next_fire_at, policies)
        SELECT 'bench', 'job-' || i, 'cron ' || i % 60 || ' * * * * in UTC (unix)', now(), '{}'
        FROM generate_series(1, 200) i RETURNING name)
      INSERT INTO muster_runs (scheduler, job, number, state, cause, started_at, finished_at)
      SELECT 'bench', name, n, 'succeeded', 'schedule', now() - interval '1h', now()
      FROM generate_series(1, 50) n, jobs ORDER BY n""";

  private static final String CHANGES =
      "INSERT INTO muster_changes (scheduler, action, node) SELECT 'bench', 'joined', 'pod-' || i FROM generate_series(1, 100000) i";
  private static final String LOG =
      """
      INSERT INTO muster_logs SELECT ?, 1000, token, n, n, now(), repeat('word ', 20)
      FROM generate_series(1, 5) token, generate_series(1, 1000) n""";
  private static final String PLAN =
      "INSERT INTO muster_tasks (run_id, name) SELECT ?, 'customer-' || i FROM generate_series(1, ?) i";

  private static final String ENQUEUE =
      """
      INSERT INTO muster_tasks (run_id, name, group_name, payload, enqueued_at, fire_at)
      SELECT ?, 'huge', 'customer-' || i % 10000, '{}', now(), now() FROM generate_series(1, ?) i""";
  // One task in a thousand fails.
  private static final String WORK =
      """
      WITH ended AS (
        UPDATE muster_tasks
        SET state = CASE WHEN id % 1000 = 0 THEN 'failed' ELSE 'succeeded' END, token = 1, node = 'node-' || id % 3,
            error = CASE WHEN id % 1000 = 0 THEN 'java.lang.IllegalStateException: no customer ' || id END,
            claimed_at = now() - interval '5min' + id * interval '200us',
            finished_at = now() - interval '5min' + id * interval '200us' + interval '4ms'
        WHERE run_id = ? AND id <= ? AND state IN ('waiting', 'running') RETURNING *)
      INSERT INTO muster_attempts
      SELECT run_id, id, token, node, 'failed', claimed_at, finished_at, error, error FROM ended WHERE state = 'failed'""";

  private static final String CLAIM =
      """
      UPDATE muster_tasks SET state = 'running', token = 1, node = 'node-' || id % 3, claimed_at = now()
      WHERE run_id = ? AND id <= ? AND state = 'waiting'""";

  private PagesBenchmark() {}

  public static void main(String[] arguments) {
    int tasks = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 1_000_000;
    try (TestDatabase database = TestDatabase.create()) {
      StagedCluster cluster = new StagedCluster(database, database.pool(3), "bench");
      cluster.execute(HISTORY);
      cluster.execute(CHANGES);
      cluster.job("huge");
      IntStream.range(0, 3).forEach(i -> cluster.member("node-" + i, "working", 8, "0s", "huge"));
      cluster.elect("node-0", 1);
      boolean queue = arguments.length > 1 && arguments[1].equals("queue");
      long run = queue ? cluster.queue("huge") : cluster.run("huge", "5min");
      Admin admin = cluster.admin();
      try (Dashboard dashboard = Dashboard.start(admin, 0)) {
        Map<String, Runnable> subjects = subjects(admin, dashboard.uri(), run, tasks);
        Map<String, String> lines = new LinkedHashMap<>();
        cluster.execute(queue ? ENQUEUE : PLAN, run, tasks);
        cluster.execute(LOG, run);
        measure(subjects, lines);
        cluster.execute(WORK, run, tasks / 2);
        cluster.execute(CLAIM, run, tasks / 2 + 24);
        measure(subjects, lines);
        cluster.execute(WORK, run, Long.MAX_VALUE);
        if (!queue) {
          cluster.close(run, "failed", "5min");
        }
        measure(subjects, lines);
        System.out.printf(
            Locale.ROOT, "%,d tasks; median (and worst) of %d, in ms%n%n", tasks, SAMPLES);
        System.out.println("| Read | Planned | Half-way | Closed |\n|---|--:|--:|--:|");
        lines.forEach((name, cells) -> System.out.println("| " + name + " |" + cells));
      }
    }
  }

  private static Map<String, Runnable> subjects(Admin admin, URI base, long run, int tasks) {
    Map<String, Runnable> subjects = new LinkedHashMap<>();
    BiConsumer<String, String> page =
        (name, path) -> subjects.put(name, () -> fetch(base.resolve(path)));
    page.accept("Overview", "./");
    page.accept("Jobs", "jobs");
    page.accept("Job", "job?name=huge");
    page.accept("Runs", "runs");
    page.accept("Run", "run?id=" + run);
    page.accept("Tasks, last page", "tasks?run=" + run + "&after=" + (tasks - 50));
    for (String state : List.of("waiting", "running", "succeeded", "failed", "cancelled")) {
      page.accept("Tasks, " + state, "tasks?run=" + run + "&state=" + state);
    }
    page.accept("Tasks, a name that none has", "tasks?run=" + run + "&q=nobody");
    page.accept("Tasks, a table that none has", "tasks?run=" + run + "&table=none");
    page.accept("Tasks, of one error", "tasks?run=" + run + "&like=1000");
    page.accept("Jobs, failed", "jobs?only=failed");
    page.accept("Runs, a name that none has", "runs?q=nobody");
    page.accept("Runs, paused", "runs?state=paused");
    page.accept("History", "history?only=controls");
    page.accept("Task", "task?run=" + run + "&id=1000");
    subjects.put("Reads of `status`", () -> status(admin));
    return subjects;
  }

  private static void status(Admin admin) {
    admin.cluster();
    admin.jobs(JobQuery.all());
    admin.runs(RunQuery.all().state(RunState.RUNNING)).forEach(run -> admin.progress(run.id()));
  }

  private static void measure(Map<String, Runnable> subjects, Map<String, String> lines) {
    subjects.forEach(
        (name, subject) -> {
          long[] millis =
              IntStream.range(0, WARM_UPS + SAMPLES)
                  .mapToLong(i -> time(subject))
                  .skip(WARM_UPS)
                  .sorted()
                  .toArray();
          lines.merge(
              name,
              " %s (%s) |".formatted(millis[SAMPLES / 2], millis[SAMPLES - 1]),
              String::concat);
        });
  }

  private static long time(Runnable subject) {
    long start = System.nanoTime();
    subject.run();
    return (System.nanoTime() - start) / 1_000_000;
  }

  /** Throws unless the page answers 200. A new connection each time, so no delayed ACK is timed. */
  private static void fetch(URI page) {
    try {
      var connection = page.toURL().openConnection();
      connection.setRequestProperty("Connection", "close");
      try (InputStream body = connection.getInputStream()) {
        body.readAllBytes();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
