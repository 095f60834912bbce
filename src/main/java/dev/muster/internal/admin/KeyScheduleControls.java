package dev.muster.internal.admin;

import dev.muster.admin.ScheduleInfo;
import dev.muster.internal.cron.CalendarRule;
import dev.muster.internal.cron.ScheduleText;
import dev.muster.internal.cron.Timetable;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.CalendarStore;
import dev.muster.internal.store.queue.KeyScheduleStore;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.Schedule;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The part of {@link Admin} that is about the schedules of queues' keys. */
abstract class KeyScheduleControls extends QueueControls {
  private static final String RULES =
      """
      SELECT (policies ->> 'shortest_ms')::bigint / 1000.0 AS shortest
      FROM muster_jobs WHERE scheduler = :scheduler AND name = :queue AND NOT removed""";

  KeyScheduleControls(Sql sql, String scheduler, Caller by) {
    super(sql, scheduler, by);
  }

  @Override
  public boolean putSchedule(QueuedTask task, Schedule schedule) {
    String key =
        Checks.given("task", task)
            .key()
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        task + " has no key to keep a schedule under; give it one"));
    if (task.at().isPresent() || !task.after().isZero() || task.replacingWithin().isPresent()) {
      throw new IllegalArgumentException(
          task
              + " gets its times from its schedule; remove at, after and replacing, and use Schedule.startingAt for a later start");
    }
    return put(task.queue(), key, schedule, task);
  }

  @Override
  public boolean changeSchedule(TaskQueue<?> queue, String key, Schedule schedule) {
    return put(name(queue), checkedKey(key), schedule, null);
  }

  @Override
  public Schedule previewSchedule(TaskQueue<?> queue, String key, Schedule schedule) {
    Timetable timetable = timetable(schedule, checkedKey(key));
    Sql reads = reads();
    reads
        .statement(RULES)
        .bind("queue", name(queue))
        .readFirst(row -> Columns.seconds(row, "shortest"))
        .ifPresent(shortest -> checkPeriod(timetable, shortest));
    return schedule
        .calendar()
        .map(name -> new CalendarStore(reads).find(name).orElseThrow(() -> noCalendar(name)))
        .map(stored -> schedule.using(stored.calendar()))
        .orElse(schedule)
        .hashedBy(key);
  }

  @Override
  public void pauseSchedule(TaskQueue<?> queue, String key) {
    if (!store().setPaused(name(queue), checkedKey(key), true)) {
      throw noSchedule(queue.name(), key);
    }
  }

  @Override
  public void resumeSchedule(TaskQueue<?> queue, String key) {
    if (!store().setPaused(name(queue), checkedKey(key), false)) {
      throw noSchedule(queue.name(), key);
    }
  }

  @Override
  public boolean removeSchedule(TaskQueue<?> queue, String key) {
    return store().remove(name(queue), checkedKey(key));
  }

  @Override
  public Optional<ScheduleInfo> findSchedule(TaskQueue<?> queue, String key) {
    return new KeyScheduleView(reads()).find(name(queue), checkedKey(key));
  }

  @Override
  public List<ScheduleInfo> schedules(
      TaskQueue<?> queue, String keyPrefix, String after, int limit) {
    return new KeyScheduleView(reads())
        .page(
            name(queue),
            Checks.text("key prefix", keyPrefix),
            Checks.text("key", after),
            Checks.between("limit", limit, 1, 10_000));
  }

  private boolean put(String queue, String key, Schedule schedule, @Nullable QueuedTask task) {
    Timetable timetable = timetable(schedule, key);
    KeyScheduleStore.Put put = store().put(queue, key, timetable, task);
    if (!put.hasTask()) {
      throw noSchedule(queue, key);
    }
    checkPeriod(timetable, put.shortest());
    if (!put.hasCalendar()) {
      throw noCalendar(timetable.calendar().orElseThrow());
    }
    if (!put.hasRoom()) {
      throw new MusterException(
          "key %s of queue %s has %s replaced schedules whose firings are still due; let it fire, or remove its schedule and put it again"
              .formatted(Texts.quote(key), Texts.quote(queue), KeyScheduleStore.MAX_FORMER));
    }
    return put.changed();
  }

  private KeyScheduleStore store() {
    return new KeyScheduleStore(
        callersTransaction().map(pooled::within).orElse(pooled), by.actor(), by.via());
  }

  private static Timetable timetable(Schedule schedule, String key) {
    if (Checks.given("schedule", schedule).delay().isPresent()) {
      throw new IllegalArgumentException(
          "This schedule cannot be a fixed delay. Use a cron expression, or a period such as \"@every 5m\".");
    }
    return ScheduleText.parse(schedule.toString()).hashedBy(key);
  }

  private static void checkPeriod(Timetable timetable, Duration shortest) {
    if (!shortest.isZero() && timetable.shortestPeriod().compareTo(shortest) < 0) {
      throw timetable.tooOften(shortest);
    }
  }

  private static String name(TaskQueue<?> queue) {
    return Checks.given("queue", queue).name();
  }

  private static IllegalArgumentException noCalendar(String name) {
    return new IllegalArgumentException(CalendarRule.missing(name));
  }

  private static MusterException noSchedule(String queue, String key) {
    return new MusterException(
        "queue %s has no schedule for key %s; list its schedules for their keys"
            .formatted(Texts.quote(queue), Texts.quote(key)));
  }
}
