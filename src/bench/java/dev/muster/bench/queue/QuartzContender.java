package dev.muster.bench.queue;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariDataSource;
import java.io.InputStream;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Date;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TimeZone;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.quartz.CronScheduleBuilder;
import org.quartz.Job;
import org.quartz.JobBuilder;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.JobExecutionException;
import org.quartz.Scheduler;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;
import org.quartz.impl.StdSchedulerFactory;
import org.quartz.impl.jdbcjobstore.JobStoreTX;
import org.quartz.impl.jdbcjobstore.PostgreSQLDelegate;
import org.quartz.utils.ConnectionProvider;
import org.quartz.utils.DBConnectionManager;

/**
 * Clustered Quartz: one durable job and a trigger a task, or a job and a cron trigger for each
 * recurring job. Tuned, it acquires triggers in batches.
 */
record QuartzContender(boolean tuned, Workload workload) implements Contender {
  private static final String LEFT = "SELECT count(*) FROM qrtz_triggers";

  // A cron trigger moves on as it fires. Its row of the fired triggers goes when the job is
  // complete.
  private static final String FIRED_AND_COMPLETE =
      """
      SELECT (SELECT count(*) FROM qrtz_triggers WHERE prev_fire_time > 0)
           - (SELECT count(*) FROM qrtz_fired_triggers WHERE state = 'EXECUTING')""";

  @Override
  public Measurement measure(String url, int tasks, Duration cap) throws Exception {
    Ledger ledger = new Ledger(tasks);
    try (HikariDataSource pool = Bench.pool(url, Bench.POOL);
        Handle observer = Jdbi.open(url);
        InputStream schema = JobStoreTX.class.getResourceAsStream("tables_postgres.sql");
        Statement statement = observer.getConnection().createStatement()) {
      statement.execute(new String(schema.readAllBytes(), UTF_8));
      DBConnectionManager.getInstance().addConnectionProvider("bench", new Pooled(pool));
      Scheduler scheduler = new StdSchedulerFactory(properties()).getScheduler();
      try {
        Writes.create(observer);
        scheduler.setJobFactory(
            (fired, owner) ->
                workload == Workload.TRANSACTION ? new Write(ledger, pool) : new NoOp(ledger));
        long start = System.nanoTime();
        if (workload == Workload.RECURRING) {
          scheduler.scheduleJobs(dailyJobs(tasks), false);
        } else {
          scheduler.scheduleJob(
              JobBuilder.newJob(NoOp.class).storeDurably().build(), triggers(tasks), true);
        }
        long enqueueing = System.nanoTime() - start;
        observer.execute("ANALYZE");
        scheduler.start();
        Measurement measurement =
            ledger.drain(
                enqueueing,
                cap,
                () ->
                    workload == Workload.RECURRING
                        ? Ledger.count(observer, FIRED_AND_COMPLETE)
                        : tasks - Ledger.count(observer, LEFT));
        if (workload == Workload.TRANSACTION) {
          Writes.verify(observer, measurement);
        }
        return measurement;
      } finally {
        scheduler.shutdown(true);
      }
    }
  }

  private static Set<Trigger> triggers(int tasks) {
    return IntStream.range(0, tasks)
        .mapToObj(i -> TriggerBuilder.newTrigger().withIdentity(Integer.toString(i)).build())
        .collect(Collectors.toSet());
  }

  private static Map<JobDetail, Set<? extends Trigger>> dailyJobs(int count) {
    Instant due = Instant.now().truncatedTo(ChronoUnit.SECONDS);
    Map<JobDetail, Set<? extends Trigger>> jobs = new HashMap<>();
    for (int i = 0; i < count; i++) {
      var daily =
          CronScheduleBuilder.cronSchedule(DueTogether.dailyAt(due))
              .inTimeZone(TimeZone.getTimeZone(ZoneOffset.UTC));
      Trigger trigger =
          TriggerBuilder.newTrigger()
              .withIdentity(Integer.toString(i))
              .startAt(Date.from(due))
              .withSchedule(daily)
              .build();
      jobs.put(JobBuilder.newJob(NoOp.class).withIdentity("job-" + i).build(), Set.of(trigger));
    }
    return jobs;
  }

  private static int number(JobExecutionContext context) {
    return Integer.parseInt(context.getTrigger().getKey().getName());
  }

  Properties properties() {
    Map<String, Object> settings = new HashMap<>();
    settings.put("scheduler.instanceId", "bench");
    settings.put("threadPool.threadCount", Bench.THREADS);
    settings.put("jobStore.class", JobStoreTX.class.getName());
    settings.put("jobStore.driverDelegateClass", PostgreSQLDelegate.class.getName());
    settings.put("jobStore.dataSource", "bench");
    settings.put("jobStore.isClustered", true);
    if (tuned) {
      settings.put("scheduler.batchTriggerAcquisitionMaxCount", Bench.THREADS);
      settings.put("scheduler.batchTriggerAcquisitionFireAheadTimeWindow", 1_000);
      settings.put("jobStore.acquireTriggersWithinLock", true);
    }
    Properties properties = new Properties();
    settings.forEach(
        (name, value) -> properties.setProperty("org.quartz." + name, value.toString()));
    return properties;
  }

  private record NoOp(Ledger ledger) implements Job {
    @Override
    public void execute(JobExecutionContext context) {
      ledger.ran(number(context));
    }
  }

  /** Commits its row. Quartz then records the completion in a transaction of its own. */
  private record Write(Ledger ledger, DataSource pool) implements Job {
    @Override
    public void execute(JobExecutionContext context) throws JobExecutionException {
      ledger.ran(number(context));
      try (Connection connection = pool.getConnection()) {
        Writes.insert(connection, number(context));
      } catch (SQLException e) {
        throw new JobExecutionException(e);
      }
    }
  }

  record Pooled(DataSource pool) implements ConnectionProvider {
    @Override
    public Connection getConnection() throws SQLException {
      return pool.getConnection();
    }

    @Override
    public void initialize() {}

    @Override
    public void shutdown() {}
  }
}
