package dev.muster.bench.queue;

import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.task.TaskInstance;
import com.github.kagkarlsson.scheduler.task.helper.PlainScheduleAndData;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import com.github.kagkarlsson.scheduler.task.schedule.Schedules;
import com.zaxxer.hikari.HikariDataSource;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Date;
import java.util.List;
import java.util.Properties;
import java.util.TimeZone;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.quartz.CronScheduleBuilder;
import org.quartz.Job;
import org.quartz.JobBuilder;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;
import org.quartz.impl.StdSchedulerFactory;
import org.quartz.impl.jdbcjobstore.JobStoreTX;
import org.quartz.utils.DBConnectionManager;

/**
 * db-scheduler and Quartz with a daily schedule for each key, a tenth of them due at once. Those go
 * in through the peer's API, and the rest are copies of their rows that are due later.
 */
public final class KeyedPeers {
  private static final List<String> ZONES =
      ZoneId.getAvailableZoneIds().stream().sorted().limit(400).toList();

  private KeyedPeers() {}

  /** One of 400 zones. */
  public static ZoneId zone(int number) {
    return ZoneId.of(ZONES.get(number % ZONES.size()));
  }

  /** A cron expression that all three read as that time of day in the zone. */
  public static String dailyAt(Instant time, ZoneId zone) {
    ZonedDateTime local = time.atZone(zone);
    return local.getSecond() + " " + local.getMinute() + " " + local.getHour() + " * * ?";
  }

  public static String dbScheduler(String url, int stored, Duration cap) throws Exception {
    int due = stored / 10;
    Ledger ledger = new Ledger(due);
    try (HikariDataSource pool = Bench.pool(url + "&reWriteBatchedInserts=true", Bench.POOL);
        Handle observer = Jdbi.open(url)) {
      observer.execute(DbSchedulerContender.SCHEMA);
      var task =
          Tasks.recurringWithPersistentSchedule("reports", PlainScheduleAndData.class)
              .execute((instance, context) -> ledger.ran(Integer.parseInt(instance.getId())));
      Scheduler scheduler =
          Scheduler.create(pool, task)
              .threads(Bench.THREADS)
              .pollUsingLockAndFetch(4, 20)
              .pollingInterval(Duration.ofMillis(100))
              .build();
      Instant moment = Instant.now().truncatedTo(ChronoUnit.SECONDS);
      List<PlainScheduleAndData> daily =
          IntStream.range(0, ZONES.size())
              .mapToObj(
                  i -> new PlainScheduleAndData(Schedules.cron(dailyAt(moment, zone(i)), zone(i))))
              .toList();
      for (int from = 0; from < due; from += 5_000) {
        scheduler.scheduleBatch(
            IntStream.range(from, Math.min(due, from + 5_000))
                .<TaskInstance<?>>mapToObj(
                    i -> task.instance(Integer.toString(i), daily.get(i % daily.size())))
                .toList(),
            moment);
      }
      observer.execute(
          """
          INSERT INTO scheduled_tasks (task_name, task_instance, execution_time, version, picked, task_data)
          SELECT task_name, task_instance || '-' || i, execution_time + i * interval '1 hour', version, picked, task_data
          FROM scheduled_tasks, generate_series(1, 9) i""");
      observer.execute("ANALYZE; CHECKPOINT");
      scheduler.start();
      try {
        return handlers(ledger, due, stored, cap);
      } finally {
        scheduler.stop();
      }
    }
  }

  public static String quartz(String url, int stored, Duration cap) throws Exception {
    int due = stored / 10;
    Ledger ledger = new Ledger(due);
    try (HikariDataSource pool = Bench.pool(url, Bench.POOL);
        Handle observer = Jdbi.open(url);
        InputStream schema = JobStoreTX.class.getResourceAsStream("tables_postgres.sql");
        Statement statement = observer.getConnection().createStatement()) {
      statement.execute(new String(schema.readAllBytes(), StandardCharsets.UTF_8));
      DBConnectionManager.getInstance()
          .addConnectionProvider("bench", new QuartzContender.Pooled(pool));
      Properties settings = new QuartzContender(true, Workload.RECURRING).properties();
      settings.setProperty(
          "org.quartz.jobStore.misfireThreshold", "600000"); // storing them takes a while
      var scheduler = new StdSchedulerFactory(settings).getScheduler();
      try {
        scheduler.setJobFactory((fired, owner) -> new Noting(ledger));
        Instant moment = Instant.now().truncatedTo(ChronoUnit.SECONDS);
        JobDetail job = JobBuilder.newJob(Noting.class).storeDurably().build();
        scheduler.scheduleJob(
            job,
            IntStream.range(0, due).mapToObj(i -> trigger(i, moment)).collect(Collectors.toSet()),
            true);
        statement.execute(
            """
            INSERT INTO qrtz_triggers (sched_name, trigger_name, trigger_group, job_name, job_group, next_fire_time, prev_fire_time,
                                       priority, trigger_state, trigger_type, start_time, end_time, misfire_instr, job_data)
            SELECT sched_name, trigger_name || '-' || i, trigger_group, job_name, job_group, next_fire_time + i * 3600000, prev_fire_time,
                   priority, trigger_state, trigger_type, start_time, end_time, misfire_instr, job_data
            FROM qrtz_triggers, generate_series(1, 9) i;
            ANALYZE;
            INSERT INTO qrtz_cron_triggers
            SELECT sched_name, trigger_name || '-' || i, trigger_group, cron_expression, time_zone_id
            FROM qrtz_cron_triggers, generate_series(1, 9) i""");
        observer.execute("ANALYZE; CHECKPOINT");
        scheduler.start();
        return handlers(ledger, due, stored, cap);
      } finally {
        scheduler.shutdown(true);
      }
    }
  }

  private static Trigger trigger(int number, Instant moment) {
    ZoneId zone = zone(number);
    return TriggerBuilder.newTrigger()
        .withIdentity(Integer.toString(number))
        .startAt(Date.from(moment))
        .withSchedule(
            CronScheduleBuilder.cronSchedule(dailyAt(moment, zone))
                .inTimeZone(TimeZone.getTimeZone(zone)))
        .build();
  }

  /** Timed from the first handler, so the peer's start-up is left out. */
  private static String handlers(Ledger ledger, int due, int stored, Duration cap)
      throws InterruptedException {
    long start = ledger.awaitFirst(cap);
    while (ledger.started() < due && System.nanoTime() - start < cap.toNanos()) {
      Thread.sleep(5);
    }
    double millis = (System.nanoTime() - start) / 1e6;
    int ran = ledger.started();
    return Report.format(
        "%,d stored; %,d of %,d handlers in %,.0f ms, %,.0f/s",
        stored, ran, due, millis, ran * 1e3 / millis);
  }

  private record Noting(Ledger ledger) implements Job {
    @Override
    public void execute(JobExecutionContext context) {
      ledger.ran(Integer.parseInt(context.getTrigger().getKey().getName()));
    }
  }
}
