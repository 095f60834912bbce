package dev.muster.internal.store.cluster;

import dev.muster.internal.cron.TypedText;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.WorkCalendar;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Named calendars. Each change gives one a new revision, by which the leader knows to read it
 * again.
 */
public record CalendarStore(Sql sql) {

  private static final String PUT =
      """
      INSERT INTO muster_calendars AS c (scheduler, name, zone, weekend, days_off, working_days, through)
      VALUES (:scheduler, :name, :zone, :weekend, :daysOff::date[], :workingDays::date[], :through::date)
      ON CONFLICT (scheduler, name) DO UPDATE
      SET revision = excluded.revision, zone = excluded.zone, weekend = excluded.weekend, days_off = excluded.days_off,
          working_days = excluded.working_days, through = excluded.through""";

  private static final String REPLACE =
      """
      UPDATE muster_calendars
      SET revision = DEFAULT, zone = :zone, weekend = :weekend, days_off = :daysOff::date[],
          working_days = :workingDays::date[], through = :through::date
      WHERE scheduler = :scheduler AND name = :name AND revision = :revision::uuid RETURNING name""";

  // A put of a key's schedule shares this lock. It comes before the scheduler's, whose holder must
  // not wait for a caller's transaction.
  private static final String LOCK =
      "SELECT FROM muster_calendars WHERE scheduler = :scheduler AND name = :name FOR UPDATE";

  // A replaced schedule needs its calendar until the leader has made the firings that it owes. A
  // job's next firing includes its jitter, so under jitter any may be owed.
  private static final String USERS =
      """
      WITH users AS (
        SELECT name, false AS replaced FROM muster_jobs
        WHERE scheduler = :scheduler AND strpos(concat(schedule, ';', code_schedule), '; calendar ' || :name || ' ') > 0
        UNION ALL
        SELECT name, true FROM muster_jobs
        WHERE scheduler = :scheduler AND strpos(fired_schedule, '; calendar ' || :name || ' ') > 0
          AND (next_fire_at <= scheduled_at OR strpos(fired_schedule, '; jitter ') > 0)
        UNION ALL
        SELECT coalesce((SELECT job FROM muster_runs WHERE id = s.run_id), 'a new queue') || ' (key ' || key || ')', replaced
        FROM (SELECT run_id, key, calendar IS DISTINCT FROM :name AS replaced FROM muster_schedules
              WHERE scheduler = :scheduler
                AND (calendar = :name
                     OR (former IS NOT NULL AND strpos(array_to_string(former, ';'), '; calendar ' || :name || ' ') > 0))
              LIMIT 10) s)%s
      SELECT ARRAY(SELECT DISTINCT name FROM users WHERE NOT replaced ORDER BY name LIMIT 10) AS naming,
             ARRAY(SELECT DISTINCT name FROM users WHERE replaced ORDER BY name LIMIT 10) AS owing
      FROM muster_calendars WHERE scheduler = :scheduler AND name = :name""";

  private static final String FIND_USERS = USERS.formatted("");

  private static final String REMOVE =
      USERS.formatted(
          """
          ,
          removed AS (
            DELETE FROM muster_calendars WHERE scheduler = :scheduler AND name = :name AND NOT EXISTS (SELECT FROM users))""");

  private static final String REVISIONS =
      "SELECT revision::text FROM muster_calendars WHERE scheduler = :scheduler AND name = ANY (:names)";

  private static final String NAMED =
      """
      SELECT name, revision::text, zone, weekend, days_off::text[], working_days::text[], through::text
      FROM muster_calendars WHERE scheduler = :scheduler AND name = ANY (:names)""";

  private static final String PAGE =
      """
      SELECT name, revision::text, zone, weekend, days_off::text[], working_days::text[], through::text
      FROM muster_calendars WHERE scheduler = :scheduler AND name > :after AND strpos(lower(name), lower(:text)) > 0
      ORDER BY name LIMIT :limit""";

  private static final String ENDING_FIRST =
      """
      SELECT name, revision::text, zone, weekend, '{}'::text[] AS days_off, '{}'::text[] AS working_days, through::text
      FROM muster_calendars c WHERE scheduler = :scheduler AND through IS NOT NULL ORDER BY c.through, name LIMIT 20""";

  /** A calendar as it is stored. */
  public record Stored(
      String name,
      String revision,
      String zone,
      List<String> weekend,
      List<String> daysOff,
      List<String> workingDays,
      Optional<String> through) {

    /** Throws {@link IllegalArgumentException} if this JVM lacks its zone. */
    public WorkCalendar calendar() {
      WorkCalendar calendar =
          WorkCalendar.named(name)
              .zone(TypedText.zone(zone))
              .weekend(weekend.stream().map(DayOfWeek::valueOf).toList())
              .plusDaysOff(daysOff.stream().map(LocalDate::parse).toList())
              .plusWorkingDays(workingDays.stream().map(LocalDate::parse).toList());
      return through.map(LocalDate::parse).map(calendar::through).orElse(calendar);
    }
  }

  /** Some jobs and keys whose schedules name a calendar, and some whose replaced ones do. */
  public record Users(List<String> naming, List<String> owing) {
    /** Throws if there are any, since the calendar then cannot be removed. */
    public void requireNone(String calendar) {
      if (!naming.isEmpty()) {
        throw new MusterException(
            "calendar %s is named by schedules of %s; change those first"
                .formatted(Texts.quote(calendar), Wording.names(naming)));
      }
      if (!owing.isEmpty()) {
        throw new MusterException(
            "calendar %s is named by replaced schedules of %s, which still owe firings; resume those if they are paused, and let a node fire them first"
                .formatted(Texts.quote(calendar), Wording.names(owing)));
      }
    }
  }

  public void put(WorkCalendar calendar) {
    bind(PUT, calendar).write();
  }

  /** False if the stored one is no longer of that revision. */
  public boolean replace(WorkCalendar calendar, String revision) {
    return bind(REPLACE, calendar).bind("revision", revision).write();
  }

  /** Removes it unless it has users, and returns those; empty if there is no such calendar. */
  public Optional<Users> remove(String name) {
    return sql.statement(LOCK, SchedulerLock.TAKE, REMOVE)
        .bind("name", name)
        .writeFirst(Rows.<Users>of(Users.class));
  }

  /** Empty if there is no such calendar. */
  public Optional<Users> users(String name) {
    return sql.statement(FIND_USERS).bind("name", name).readFirst(Rows.<Users>of(Users.class));
  }

  /** The current revisions of those of the calendars that exist. */
  public Set<String> revisions(Collection<String> names) {
    return Set.copyOf(
        sql.statement(REVISIONS)
            .bind("names", names.toArray(String[]::new))
            .read(row -> row.getString(1)));
  }

  public List<Stored> named(Collection<String> names) {
    return names.isEmpty()
        ? List.of()
        : sql.statement(NAMED)
            .bind("names", names.toArray(String[]::new))
            .read(Rows.of(Stored.class));
  }

  public Optional<Stored> find(String name) {
    return named(List.of(name)).stream().findFirst();
  }

  public List<Stored> page(String text, String after, int limit) {
    return sql.statement(PAGE)
        .bind("text", text)
        .bind("after", after)
        .bind("limit", limit)
        .read(Rows.of(Stored.class));
  }

  /** A sentence for each of the first 20 calendars that have run out or soon will. */
  public List<String> warnings(Instant now) {
    return sql.statement(ENDING_FIRST).read(Rows.<Stored>of(Stored.class)).stream()
        .flatMap(stored -> stored.calendar().warning(now).stream())
        .toList();
  }

  private SqlCall bind(String statement, WorkCalendar calendar) {
    return sql.statement(statement)
        .bind("name", calendar.name())
        .bind("zone", calendar.zone().getId())
        .bind("weekend", Columns.strings(calendar.weekend(), DayOfWeek::name))
        .bind("daysOff", Columns.strings(calendar.daysOff(), LocalDate::toString))
        .bind("workingDays", Columns.strings(calendar.workingDays(), LocalDate::toString))
        .bind("through", calendar.through().map(LocalDate::toString).orElse(null));
  }
}
