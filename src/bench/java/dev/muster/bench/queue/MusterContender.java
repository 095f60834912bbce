package dev.muster.bench.queue;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Job;
import dev.muster.job.Run;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** One node at its defaults. Its enqueueing is everything from the trigger to the first handler. */
public final class MusterContender implements Contender {
  static final String JOB = "no-op";

  private static final String UNFINISHED_AT_TAIL =
      """
      SELECT count(*) FROM (SELECT state FROM muster_tasks WHERE run_id = ? ORDER BY id DESC LIMIT 2000) tail
      WHERE state IN ('waiting', 'running')""";

  private static final String SUCCEEDED =
      "SELECT count(*) FROM muster_tasks WHERE run_id = ? AND kind = 'work' AND state = 'succeeded'";

  private final List<Job> otherJobs;
  private final boolean writes;

  MusterContender(Job... otherJobs) {
    this(List.of(otherJobs), false);
  }

  private MusterContender(List<Job> otherJobs, boolean writes) {
    this.otherJobs = otherJobs;
    this.writes = writes;
  }

  /** Each task inserts a row in its task transaction. */
  static MusterContender writing() {
    return new MusterContender(List.of(), true);
  }

  /** Serves a {@link ProcessContender}, in a JVM with a heap of its own. */
  public static void main(String[] arguments) throws Exception {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      String[] words = line.split(" ");
      Duration cap = Duration.ofMillis(Long.parseLong(words[2]));
      System.out.println(
          ProcessContender.RESULT
              + new MusterContender().measure(words[0], Integer.parseInt(words[1]), cap).line());
    }
  }

  @Override
  public Measurement measure(String url, int tasks, Duration cap) throws Exception {
    Ledger ledger = new Ledger(tasks);
    Job job =
        Job.named(JOB)
            .tasks(plan -> IntStream.range(0, tasks).forEach(i -> plan.add(Integer.toString(i))))
            .handler(
                task -> {
                  int number = Integer.parseInt(task.name());
                  ledger.ran(number);
                  if (writes) {
                    Writes.insert(task.transaction(), number);
                  }
                })
            .build();
    try (HikariDataSource pool = Bench.pool(url, Bench.POOL);
        PostgresDistributeFeature distribute = Bench.muster(pool);
        Handle observer = Jdbi.open(url)) {
      if (writes) {
        Writes.create(observer);
      }
      ManagerBuilder builder =
          TaskSchedulerManager.builder(Bench.SCHEDULER, distribute)
              .threads(Bench.THREADS)
              .addJob(job);
      otherJobs.forEach(builder::addJob);
      try (TaskSchedulerManager manager = builder.build()) {
        manager.start();
        TestCluster.await("a leader", manager::isLeader);
        // The new run is not in the statistics, and the probe of its tail must not sort it all.
        observer.execute("SET enable_sort = off");
        long triggered = System.nanoTime();
        Run run = manager.trigger(JOB);
        long planning = ledger.awaitFirst(cap) - triggered;
        Measurement measurement =
            ledger.drain(
                planning,
                cap,
                () -> settle(observer, run),
                () -> Ledger.count(observer, SUCCEEDED, run.id()));
        if (measurement.completed() < tasks) {
          throw new IllegalStateException(
              "gave up after " + cap.toSeconds() + " s: " + measurement);
        }
        Bench.awaitSuccess(run, tasks);
        ledger.requireOnce(tasks);
        if (writes) {
          Writes.verify(observer, measurement);
        }
        return measurement;
      }
    }
  }

  private static void settle(Handle observer, Run run) throws InterruptedException {
    for (int i = 0; i < 100 && Ledger.count(observer, UNFINISHED_AT_TAIL, run.id()) > 0; i++) {
      Thread.sleep(3);
    }
  }
}
