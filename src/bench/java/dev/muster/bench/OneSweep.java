package dev.muster.bench;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import dev.muster.job.RunResult;
import javax.sql.DataSource;

/** Runs a job once, on a node of its own. */
final class OneSweep {
  private OneSweep() {}

  /** Returns the seconds from its trigger to its end. */
  static double run(DataSource pool, int threads, Job.Builder builder) {
    Job job = builder.build();
    try (var distribute = PostgresDistributeFeature.builder(pool).build()) {
      distribute.migrate();
      try (var node =
          TaskSchedulerManager.builder(TestDatabase.uniqueName("bench"), distribute)
              .threads(threads)
              .addJob(job)
              .build()) {
        node.start();
        long start = System.nanoTime();
        RunResult result = node.trigger(job.name()).await();
        if (!result.succeeded()) {
          throw new IllegalStateException(result.failures().get(0).error());
        }
        return (System.nanoTime() - start) / 1e9;
      }
    }
  }
}
