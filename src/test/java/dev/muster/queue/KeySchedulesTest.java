package dev.muster.queue;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.ScheduleInfo;
import dev.muster.job.DayOffPolicy;
import dev.muster.job.Job;
import dev.muster.job.MisfirePolicy;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.Schedule;
import dev.muster.job.WorkCalendar;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("ci")
class KeySchedulesTest extends OnQueue {
  private static final Schedule NINE = Schedule.cron("0 9 1 1 *", ZoneId.of("Europe/Berlin"));
  private static final Schedule TEN = Schedule.cron("0 10 1 1 *", ZoneId.of("Europe/Berlin"));

  /** Its last firing was ten hours ago, so none comes during a test. */
  private final Instant last =
      Instant.now().truncatedTo(ChronoUnit.MINUTES).minus(Duration.ofHours(10));

  private final Schedule daily =
      Schedule.cron(
          last.atOffset(ZoneOffset.UTC).getMinute()
              + " "
              + last.atOffset(ZoneOffset.UTC).getHour()
              + " * * *",
          ZoneOffset.UTC);

  @Test
  void eachFiringEnqueuesTheTaskOnceWithItsFireTime() {
    List<Instant> seen = new CopyOnWriteArrayList<>();
    assertThat(admin.putSchedule(MAIL.task("report").key("acme").group("eu"), EVERY_SECOND))
        .isTrue();
    node(
        "a",
        keepingAll(
            MAIL.job(
                (task, payload) -> {
                  seen.add(task.fireTime());
                  done.add(task.name() + " " + payload);
                })));
    awaitDone(3);

    assertThat(done).containsOnly("acme report");
    Instant first = seen.get(0);
    assertThat(first.getNano()).isZero();
    assertThat(seen).startsWith(first, first.plusSeconds(1), first.plusSeconds(2));
    assertThat(database.queryStrings("SELECT DISTINCT group_name FROM muster_tasks"))
        .containsExactly("eu");
    assertThat(admin.removeSchedule(MAIL, "acme")).isTrue();
    assertThat(admin.removeSchedule(MAIL, "acme")).isFalse();
  }

  @Test
  void puttingTheSameAgainChangesNothingAndThereAndBackEndsThere() {
    QueuedTask task = MAIL.task("report").key("acme");
    admin.putSchedule(task, NINE);
    String row = database.queryString("SELECT xmin || s::text FROM muster_schedules s");
    assertThat(admin.putSchedule(task, NINE)).isFalse();
    assertThat(database.queryString("SELECT xmin || s::text FROM muster_schedules s"))
        .isEqualTo(row);

    assertThat(admin.putSchedule(task, TEN)).isTrue();
    assertThat(find("acme").nextFiring()).isEqualTo(TEN.next(Instant.now()));
    assertThat(admin.changeSchedule(MAIL, "acme", NINE)).isTrue();
    assertThat(find("acme").schedule()).contains(NINE);
    assertThat(find("acme").nextFiring()).isEqualTo(NINE.next(Instant.now()));
    assertThat(database.queryString("SELECT payload FROM muster_schedules")).isEqualTo("report");
    assertThat(admin.putSchedule(task.group("eu"), NINE)).isTrue();
    assertThat(find("acme").group()).contains("eu");
  }

  @Test
  void changesWithAndWithoutALeaderNeitherLoseNorDoubleAFiring() {
    List<Schedule> alike =
        List.of(
            EVERY_SECOND,
            Schedule.cron("* * * * * *", ZoneOffset.UTC),
            EVERY_SECOND.jitter(Duration.ofHours(1)));
    Random random = new Random(1);
    Runnable edit =
        () -> admin.putSchedule(MAIL.task("x").key("k"), alike.get(random.nextInt(alike.size())));
    await(
        "three schedules to owe firings",
        () -> {
          edit.run();
          return database.queryBoolean(
              "SELECT (cardinality(former) >= 9) IS TRUE FROM muster_schedules");
        });
    long first = database.queryLong("SELECT former[2]::bigint FROM muster_schedules");
    node("a", keepingAll(recording()));
    await(
        "seven firings",
        () -> {
          edit.run();
          return done.size() >= 7;
        });

    List<Instant> times = fireTimes("k");
    assertThat(times)
        .isEqualTo(
            LongStream.range(first, first + times.size())
                .mapToObj(Instant::ofEpochSecond)
                .toList());
  }

  @Test
  void aCallersTransactionDecidesAndHoldsUpOnlyItsOwnKey() throws SQLException {
    node("a", keepingAll(recording()));
    admin.putSchedule(MAIL.task("held").key("held"), EVERY_SECOND);
    admin.putSchedule(MAIL.task("free").key("free"), EVERY_SECOND);
    try (Connection connection = transaction()) {
      Admin mine = admin.within(connection);
      mine.putSchedule(MAIL.task("new").key("new"), EVERY_SECOND);
      mine.removeSchedule(MAIL, "held");
      mine.enqueue(MAIL.task("by hand").key("free")); // a firing must not wait for this
      assertThat(mine.schedules(MAIL, "", "", 10))
          .extracting(ScheduleInfo::key)
          .containsExactly("free", "new");
      int before = fireTimes("free").size();
      await("the free key to fire", () -> fireTimes("free").size() >= before + 3);
      connection.rollback();

      await("the held key to catch up", () -> fireTimes("held").size() >= before + 4);
      List<Instant> times = fireTimes("held");
      assertThat(times)
          .doesNotHaveDuplicates()
          .last()
          .isEqualTo(times.get(0).plusSeconds(times.size() - 1));
      assertThat(admin.findSchedule(MAIL, "new")).isEmpty();

      mine.putSchedule(MAIL.task("late").key("late"), EVERY_SECOND);
      int then = fireTimes("free").size();
      await("the leader to pass its first firing", () -> fireTimes("free").size() >= then + 2);
      connection.commit();
      await("the late commit to fire", () -> done.contains("late"));
    }
  }

  @ParameterizedTest
  @CsvSource({"skip, 0", "once, 1", "three, 3"})
  void theMisfirePolicyAppliesToEachKey(String policy, int runs) {
    for (String key : List.of("a", "b")) {
      admin.putSchedule(MAIL.task(key).key(key), daily);
      owe(key, 5);
    }
    node(
        "a",
        recording()
            .misfire(
                Map.of(
                        "skip",
                        MisfirePolicy.SKIP,
                        "once",
                        MisfirePolicy.FIRE_ONCE,
                        "three",
                        MisfirePolicy.catchUp(3))
                    .get(policy)));
    awaitState("cancelled", 2);
    awaitState("succeeded", 2L * runs);

    assertThat(fireTimes("a"))
        .isEqualTo(
            IntStream.rangeClosed(0, runs)
                .mapToObj(i -> last.minus(Duration.ofDays(runs - i)))
                .toList());
    assertThat(database.queryStrings("SELECT error FROM muster_tasks WHERE state = 'cancelled'"))
        .allMatch(error -> error.contains("every firing since " + last.minus(Duration.ofDays(4))));
    assertThat(find("a").lastFiring()).contains(last);
    assertThat(find("a").nextFiring()).contains(last.plus(Duration.ofDays(1)));
  }

  @ParameterizedTest
  @CsvSource({"skip, 1, 0", "queue, 1, 2", "allow, 3, 0"})
  void theOverlapPolicyAppliesToEachKey(String policy, int running, int waiting) {
    CountDownLatch end = new CountDownLatch(1);
    node(
        "a",
        MAIL.job(
                (task, payload) -> {
                  if (payload.equals("slow")) {
                    end.await();
                  }
                  done.add(payload);
                })
            .overlap(
                Map.of(
                        "skip",
                        OverlapPolicy.SKIP,
                        "queue",
                        OverlapPolicy.queue(2),
                        "allow",
                        OverlapPolicy.ALLOW)
                    .get(policy)));
    try {
      admin.putSchedule(MAIL.task("slow").key("slow"), EVERY_SECOND);
      admin.putSchedule(MAIL.task("quick").key("quick"), EVERY_SECOND);
      if (policy.equals("allow")) {
        await("three at once", () -> count("slow", "running") >= running);
      } else {
        await(
            "a firing to be skipped",
            () ->
                database.queryLong(
                        "SELECT count(*) FROM muster_tasks WHERE name = 'slow' AND error ~ 'waiting'")
                    > 0);
        await("one to run", () -> count("slow", "running") == running);
        assertThat(count("slow", "waiting")).isEqualTo(waiting);
      }
      awaitDone(2);
    } finally {
      end.countDown();
    }
  }

  @Test
  void aPausedKeyOrQueueOwesItsFiringsUntilItIsResumed() {
    admin.putSchedule(MAIL.task("paused").key("paused"), daily);
    admin.pauseSchedule(MAIL, "paused");
    owe("paused", 1);
    admin.putSchedule(MAIL.task("paused").key("paused"), NINE);
    admin.putSchedule(MAIL.task("other").key("other"), daily);
    owe("other", 1);
    node("a", recording(), Job.named("tick").schedule(EVERY_SECOND).handler(task -> {}));
    awaitDone(1);
    assertThat(find("paused").paused()).isTrue();
    assertThat(find("paused").nextFiring()).isEmpty();

    admin.pauseJob("mail");
    admin.resumeSchedule(MAIL, "paused");
    int ticks = runs("tick").size();
    await("the leader to fire a job", () -> runs("tick").size() >= ticks + 2);
    assertThat(fireTimes("paused")).isEmpty();
    admin.resumeJob("mail");
    awaitDone(2);
    assertThat(fireTimes("paused")).containsExactly(last);
  }

  @Test
  void oneThatCannotBeReadStopsNoOtherAndCanBeReplaced() {
    for (String key : List.of("bad", "good")) {
      admin.putSchedule(MAIL.task(key).key(key), daily);
      owe(key, 1);
    }
    database.execute(
        "UPDATE muster_schedules SET schedule = 'cron 0 9 * * * in Mars/Olympus (unix)' WHERE key = 'bad'");
    node("a", recording());
    awaitDone(1);
    assertThat(done).containsExactly("good");
    assertThat(find("bad").problem().orElseThrow()).contains("Mars/Olympus");

    admin.changeSchedule(MAIL, "bad", EVERY_SECOND);
    awaitDone(2);
    assertThat(
            database.queryStrings("SELECT error FROM muster_tasks WHERE error ~ 'could not fire'"))
        .hasSize(1);
  }

  @Test
  void calendarsBoundsAndJitterHold() {
    LocalDate dayOff = LocalDate.ofInstant(last, ZoneOffset.UTC).minusDays(1);
    admin.putCalendar(
        WorkCalendar.named("bank")
            .zone(ZoneOffset.UTC)
            .weekend(Set.of())
            .plusDaysOff(List.of(dayOff)));
    Duration day = Duration.ofDays(1);
    admin.putSchedule(MAIL.task("x").key("calendar"), daily.calendar("bank", DayOffPolicy.SKIP));
    admin.putSchedule(
        MAIL.task("x").key("bounds"), daily.startingAt(last.minus(day)).endingAt(last.minus(day)));
    admin.putSchedule(MAIL.task("x").key("jitter"), EVERY_SECOND.jitter(Duration.ofDays(31)));
    owe("calendar", 3);
    owe("bounds", 3);
    node("a", keepingAll(recording()));
    awaitDone(3);

    assertThat(fireTimes("calendar")).containsExactly(last.minus(day).minus(day), last);
    assertThat(fireTimes("bounds")).containsExactly(last.minus(day));
    assertThat(find("bounds").nextFiring()).isEmpty();
    assertThat(
            database.queryBoolean(
                "SELECT due_at > next_at + interval '1 hour' FROM muster_schedules WHERE key = 'jitter'"))
        .isTrue();
    assertThatThrownBy(() -> admin.removeCalendar("bank"))
        .hasMessageContaining("mail (key calendar)");
    admin.removeSchedule(MAIL, "calendar");
    admin.removeCalendar("bank");
  }

  @Test
  void aCalendarIsNotRemovedFromUnderAnOpenPut() throws SQLException {
    admin.putCalendar(WorkCalendar.named("bank"));
    try (Connection connection = transaction()) {
      admin
          .within(connection)
          .putSchedule(MAIL.task("x").key("k"), NINE.calendar("bank", DayOffPolicy.SKIP));
      CompletableFuture<Boolean> removal =
          cluster.async(
              () -> {
                admin.removeCalendar("bank");
                return true;
              });
      awaitBlocked(1, "muster_calendars");
      connection.commit();
      assertThatThrownBy(removal::join).hasMessageContaining("(key k)");
    }
  }

  @Test
  void refusalsNameTheCauseAndStoreNothing() {
    TaskSchedulerManager node =
        node(
            "a",
            recording().shortestPeriod(Duration.ofMinutes(15)),
            Job.named("plain").handler(task -> {}));
    QueuedTask task = MAIL.task("x").key("k");
    assertThatThrownBy(() -> admin.putSchedule(task, EVERY_SECOND))
        .hasMessageContaining("at least 15 minutes apart");
    assertThatThrownBy(() -> admin.previewSchedule(MAIL, "k", EVERY_SECOND))
        .hasMessageContaining("at least 15 minutes apart");
    assertThatThrownBy(() -> admin.putSchedule(task, NINE.calendar("none", DayOffPolicy.SKIP)))
        .hasMessageContaining("\"none\"");
    assertThatThrownBy(() -> admin.putSchedule(task, Schedule.fixedDelay(Duration.ofHours(1))))
        .hasMessageContaining("fixed delay");
    assertThatThrownBy(() -> admin.putSchedule(MAIL.task("x"), NINE))
        .hasMessageContaining("no key");
    assertThatThrownBy(() -> admin.putSchedule(task.replacing(), NINE))
        .hasMessageContaining("replacing");
    assertThatThrownBy(
            () -> admin.putSchedule(TaskQueue.of("plain", String.class).task("x").key("k"), NINE))
        .hasMessageContaining("not a queue");
    assertThatThrownBy(() -> admin.changeSchedule(MAIL, "k", NINE))
        .hasMessageContaining("no schedule for key");
    assertThatThrownBy(() -> admin.pauseSchedule(MAIL, "k"))
        .hasMessageContaining("no schedule for key");
    assertThat(database.queryLong("SELECT count(*) FROM muster_schedules")).isZero();

    admin.putSchedule(task, NINE);
    database.execute(
        "UPDATE muster_schedules SET former = array_fill('0'::text, '{3000}'), paused = true");
    assertThatThrownBy(() -> admin.putSchedule(task, TEN))
        .hasMessageContaining("1000 replaced schedules");
    node.close();
    assertThatThrownBy(() -> admin.removeJob("mail")).hasMessageContaining("still has schedules");
    admin.removeSchedule(MAIL, "k");
    admin.removeJob("mail");
  }

  @Test
  void pagesFollowThePrefixAndOnlyNamedActorsAreInTheHistory() {
    List.of("b%", "a", "b1", "b2", "c")
        .forEach(key -> admin.putSchedule(MAIL.task("secret").key(key), NINE));
    assertThat(admin.schedules(MAIL, "b", "", 2))
        .extracting(ScheduleInfo::key)
        .containsExactly("b%", "b1");
    assertThat(admin.schedules(MAIL, "b", "b1", 2))
        .extracting(ScheduleInfo::key)
        .containsExactly("b2");
    assertThat(admin.findSchedule(MAIL, "b")).isEmpty();

    admin.actingAs("ann", "desk").pauseSchedule(MAIL, "a");
    assertThat(
            database.queryStrings(
                "SELECT actor || ' ' || detail FROM muster_changes WHERE job = 'mail' AND action = 'edited'"))
        .containsExactly("ann paused the schedule of key 'a'");
  }

  @Test
  void moreThanOneWriteCanTakeIsEnqueuedOnce() {
    admin.putSchedule(MAIL.task("x".repeat(1 << 20)).key("large"), daily);
    owe("large", 20);
    database.execute(
        """
        INSERT INTO muster_schedules (run_id, scheduler, key, schedule, payload, next_at, due_at, written_at)
        SELECT run_id, scheduler, i, schedule, '', next_at + interval '456 hours', due_at, written_at
        FROM muster_schedules, generate_series(1, 4500) i""");
    node("a", keepingAll(MAIL.job((task, payload) -> {})));
    await(
        "every schedule to move on",
        () ->
            database.queryLong("SELECT count(*) FROM muster_schedules WHERE due_at <= now()") == 0);

    assertThat(fireTimes("large")).hasSize(20).doesNotHaveDuplicates().isSorted();
    assertThat(
            database.queryString(
                "SELECT count(*) || ' ' || count(DISTINCT name) FROM muster_tasks"))
        .isEqualTo("4520 4501");
  }

  @Test
  void oneWrittenWhileTheClockWasAheadComesBack() {
    admin.putSchedule(MAIL.task("x").key("k"), EVERY_SECOND);
    database.execute(
        "UPDATE muster_schedules SET (next_at, due_at, written_at, last_fire_at) = (SELECT t, t, t, t FROM date_trunc('day', now() + interval '1 year') t)");
    node("a", recording());
    awaitDone(1);
    assertThat(find("k").lastFiring().orElseThrow()).isBefore(Instant.now().plusSeconds(60));
  }

  @Test
  void keysThatShareAScheduleKeepTheirOwnJitterAndHash() {
    Schedule hashed = Schedule.cron("H H 1 1 *", ZoneOffset.UTC);
    for (String key : List.of("h1", "h2", "j1", "j2")) {
      admin.putSchedule(
          MAIL.task(key).key(key),
          key.startsWith("h") ? hashed : daily.jitter(Duration.ofHours(1)));
      owe(key, 1);
    }
    node("a", recording());
    await(
        "all to move on",
        () ->
            database.queryLong("SELECT count(*) FROM muster_schedules WHERE due_at <= now()") == 0);
    assertThat(database.queryLong("SELECT count(DISTINCT due_at) FROM muster_schedules"))
        .isEqualTo(4);
    assertThat(fireTimes("j1")).isEqualTo(fireTimes("j2")).containsExactly(last);
  }

  private static Job.Builder keepingAll(Job.Builder job) {
    return job.overlap(OverlapPolicy.QUEUE).misfire(MisfirePolicy.CATCH_UP);
  }

  /** Makes it look as if the key's last daily firings had been missed. */
  private void owe(String key, int firings) {
    String first = last.minus(Duration.ofDays(firings - 1)).toString();
    database.execute(
        "UPDATE muster_schedules SET next_at = ?::timestamptz, due_at = ?::timestamptz WHERE key = ?",
        first,
        first,
        key);
  }

  private ScheduleInfo find(String key) {
    return admin.findSchedule(MAIL, key).orElseThrow();
  }

  private long count(String key, String state) {
    return database.queryLong(
        "SELECT count(*) FROM muster_tasks WHERE name = ? AND state = ?", key, state);
  }

  private List<Instant> fireTimes(String key) {
    return database
        .queryStrings(
            "SELECT extract(epoch FROM fire_at)::bigint::text FROM muster_tasks WHERE name = ? AND fired ORDER BY id",
            key)
        .stream()
        .map(second -> Instant.ofEpochSecond(Long.parseLong(second)))
        .toList();
  }
}
