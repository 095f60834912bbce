package dev.muster.bench.queue;

import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.SchedulerBuilder;
import com.github.kagkarlsson.scheduler.task.Task;
import com.github.kagkarlsson.scheduler.task.TaskInstance;
import com.github.kagkarlsson.scheduler.task.helper.OneTimeTask;
import com.github.kagkarlsson.scheduler.task.helper.RecurringTask;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import com.github.kagkarlsson.scheduler.task.schedule.Schedules;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.transaction.support.TransactionTemplate;

/** db-scheduler. Tuned, it locks and fetches between 4 and 20 executions a thread. */
record DbSchedulerContender(boolean tuned, Workload workload) implements Contender {
  private static final int ENQUEUE_BATCH = 5_000;

  // Its documented table, less the index that only priorities use.
  static final String SCHEMA =
      """
      CREATE TABLE scheduled_tasks (
        task_name text, task_instance text, PRIMARY KEY (task_name, task_instance),
        execution_time timestamptz NOT NULL, version bigint NOT NULL, picked boolean NOT NULL,
        last_heartbeat timestamptz, last_success timestamptz, last_failure timestamptz,
        consecutive_failures integer, priority smallint, picked_by text, task_data bytea);
      CREATE INDEX ON scheduled_tasks (execution_time);
      CREATE INDEX ON scheduled_tasks (last_heartbeat)""";

  private static final String LEFT = "SELECT count(*) FROM scheduled_tasks";
  private static final String RESCHEDULED = LEFT + " WHERE last_success IS NOT NULL";

  /** The tasks that the scheduler knows, and the execution with each number. */
  private record Work(
      DataSource source, List<Task<?>> known, IntFunction<TaskInstance<?>> instance) {}

  @Override
  public Measurement measure(String url, int tasks, Duration cap) throws Exception {
    Ledger ledger = new Ledger(tasks);
    try (HikariDataSource pool =
            Bench.pool(tuned ? url + "&reWriteBatchedInserts=true" : url, Bench.POOL);
        Handle observer = Jdbi.open(url)) {
      observer.execute(SCHEMA);
      Writes.create(observer);
      Work work =
          switch (workload) {
            case DRAIN -> noOps(pool, ledger);
            case RECURRING -> recurring(pool, ledger, tasks);
            case TRANSACTION -> writing(pool, ledger);
          };
      SchedulerBuilder builder =
          Scheduler.create(work.source(), work.known()).threads(Bench.THREADS);
      if (tuned) {
        builder.pollUsingLockAndFetch(4, 20).pollingInterval(Duration.ofMillis(100));
      }
      Scheduler scheduler = builder.build();
      long start = System.nanoTime();
      for (int from = 0; from < tasks; from += ENQUEUE_BATCH) {
        scheduler.scheduleBatch(
            IntStream.range(from, Math.min(tasks, from + ENQUEUE_BATCH))
                .mapToObj(work.instance())
                .toList(),
            Instant.now());
      }
      long enqueueing = System.nanoTime() - start;
      observer.execute("ANALYZE");
      scheduler.start();
      try {
        Measurement measurement =
            ledger.drain(
                enqueueing,
                cap,
                () ->
                    workload == Workload.RECURRING
                        ? Ledger.count(observer, RESCHEDULED)
                        : tasks - Ledger.count(observer, LEFT));
        if (workload == Workload.TRANSACTION) {
          Writes.verify(observer, measurement);
        }
        return measurement;
      } finally {
        scheduler.stop();
      }
    }
  }

  private static Work noOps(DataSource pool, Ledger ledger) {
    OneTimeTask<Void> task =
        Tasks.oneTime("no-op")
            .execute((instance, context) -> ledger.ran(Integer.parseInt(instance.getId())));
    return new Work(pool, List.of(task), i -> task.instance(Integer.toString(i)));
  }

  private static Work recurring(DataSource pool, Ledger ledger, int jobs) {
    var daily = Schedules.cron(DueTogether.dailyAt(Instant.now()), ZoneOffset.UTC);
    List<Task<?>> known =
        IntStream.range(0, jobs)
            .<Task<?>>mapToObj(
                i ->
                    Tasks.recurring("job-" + i, daily)
                        .execute((instance, context) -> ledger.ran(i)))
            .toList();
    return new Work(pool, known, i -> known.get(i).instance(RecurringTask.INSTANCE));
  }

  /** The completion handler writes the row and removes the execution, in one Spring transaction. */
  private static Work writing(DataSource pool, Ledger ledger) {
    DataSource joining = new TransactionAwareDataSourceProxy(pool);
    var transactions = new TransactionTemplate(new DataSourceTransactionManager(pool));
    Task<Void> task =
        Tasks.custom("write", Void.class)
            .execute(
                (instance, context) -> {
                  int number = Integer.parseInt(instance.getId());
                  ledger.ran(number);
                  return (complete, operations) ->
                      transactions.executeWithoutResult(
                          status -> {
                            try (Connection connection = joining.getConnection()) {
                              Writes.insert(connection, number);
                            } catch (SQLException e) {
                              throw new IllegalStateException(e);
                            }
                            operations.remove();
                          });
                });
    return new Work(joining, List.of(task), i -> task.instance(Integer.toString(i)));
  }
}
