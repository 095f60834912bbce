package dev.muster.internal.leader;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.internal.cron.ScheduleText;
import dev.muster.internal.cron.Timetable;
import dev.muster.internal.cron.WorkDays;
import dev.muster.internal.store.queue.KeyFiringStore;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.FiringStore;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DueFiringsTest {
  private static final String HOURLY = "fixed rate PT1H";
  private static final String HALF_PAST = "cron 30 * * * * in UTC (unix)";

  @ParameterizedTest
  @CsvSource({
    "fire_once, 1, 01:00:00, 01:00",
    "skip,      0, 01:01:00, 01:00",
    "skip,      0, 01:01:01, 01:00 skipped",
    "skip,      0, 03:00:30, 03:00; 02:00 skipped",
    "fire_once, 1, 01:01:01, 01:00 catch-up",
    "fire_once, 1, 04:30:00, 04:00 catch-up; 03:00 skipped",
    "catch_up,  2, 01:00:05, 01:00",
    "catch_up,  2, 02:00:05, 02:00 catch-up; 01:00 catch-up",
    "catch_up,  2, 04:30:00, 04:00 catch-up; 03:00 catch-up; 02:00 skipped"
  })
  void missedFiringsFollowThePolicy(String misfire, int bound, String now, String expected) {
    FiringStore.Advance advance = advance(job(HOURLY, HOURLY, "00:00:00", misfire, bound), at(now));

    assertThat(words(advance)).isEqualTo(expected);
    assertThat(advance.next())
        .isEqualTo(at(now).truncatedTo(ChronoUnit.HOURS).plusSeconds(3600).toString());
  }

  @ParameterizedTest
  @CsvSource({
    "fire_once, 1, 00:59:59, 01:00:01, ''",
    "fire_once, 1, 01:00:00, 01:00:01, 01:00",
    "fire_once, 1, 01:10:00, 01:20:00, 01:00 catch-up",
    "fire_once, 1, 01:10:00, 05:00:00, 01:00 skipped",
    "catch_up,  9, 01:10:00, 05:00:00, 01:00 catch-up"
  })
  void oldScheduleOwnsTheTimeUpToTheChange(
      String misfire, int bound, String changed, String now, String expected) {
    FiringStore.Advance advance = advance(job(HOURLY, HALF_PAST, changed, misfire, bound), at(now));

    assertThat(words(advance)).isEqualTo(expected);
    assertThat(advance.next()).isEqualTo(at("01:30:00").toString());
  }

  @Test
  void yearsOfDowntimeCostNoMoreThanTheBound() {
    String everySecond = "fixed rate PT1S";
    Instant now = at("01:00:00").plus(Duration.ofDays(36_500));

    assertThat(advance(job(everySecond, everySecond, "00:00:00", "catch_up", 100), now).firings())
        .hasSize(101);
  }

  @Test
  void fixedDelayFiresOnceHoweverLateAndThenWaitsForTheRun() {
    String delay = "fixed delay PT1M";
    FiringStore.Advance advance =
        advance(job(delay, delay, "00:00:00", "catch_up", 9), at("09:00:00"));

    assertThat(words(advance)).isEqualTo("01:00");
    assertThat(advance.next()).isNull();
  }

  @Test
  void jitterDelaysTheStartAndKeepsTheFireTime() {
    String spread = HOURLY + "; jitter PT3H";
    Duration offset = read(spread).offset();
    assertThat(offset).isGreaterThan(Duration.ofMinutes(2));
    Instant due = at("01:00:00").plus(offset);
    FiringStore.Advance advance = advance(due(spread, spread, at("00:00:00"), due), due);
    assertThat(words(advance)).isEqualTo("01:00");
    assertThat(advance.next()).isEqualTo(due.plusSeconds(3600).toString());

    // A change between the fire time and the start does not lose the firing.
    advance = advance(due(spread, HALF_PAST, at("01:01:00"), due), at("01:01:00"));
    assertThat(words(advance)).isEqualTo("01:00");
    assertThat(advance.next()).isEqualTo(at("01:30:00").toString());
  }

  @ParameterizedTest
  @CsvSource({"fire_once, 1", "skip, 0", "catch_up, 2"})
  void aChangeSkipsNoFiringThatIsWithinItsJitter(String misfire, int bound) {
    String old = "fixed rate PT10S; jitter PT3H";
    String changed = "fixed rate PT20S; jitter PT3H";
    Instant now = at("01:00:35");
    List<Instant> owed = List.of(at("01:00:00"), at("01:00:10"), at("01:00:20"), at("01:00:30"));
    AgendaStore.DueJob job =
        new AgendaStore.DueJob(
            "job",
            changed,
            now,
            old,
            null,
            Optional.of(owed.get(0).plus(read(old).offset())),
            Optional.empty(),
            false,
            misfire,
            bound);
    assertThat(advance(job, now).firings())
        .allMatch(firing -> firing.skipReason() == null && firing.catchUp())
        .map(FiringStore.Firing::time)
        .containsExactlyInAnyOrderElementsOf(owed);
    // Once their delays have passed, they are missed like any others.
    assertThat(advance(job, at("09:00:00")).firings())
        .anyMatch(firing -> firing.skipReason() != null);

    List<String> former =
        List.of(
            old, Long.toString(owed.get(0).getEpochSecond()), Long.toString(now.getEpochSecond()));
    KeyFiringStore.DueKey key =
        new KeyFiringStore.DueKey(
            "", "", "job", changed, former, now, Optional.of(at("01:00:40")), Optional.empty(), 1);
    Misfires policy = new Misfires(misfire, bound);
    KeyFiringStore.Step step = KeySteps.of(key, policy, now, 100, DueFiringsTest::read);
    assertThat(step.times()).isEqualTo(owed);
    assertThat(step.missed()).isEmpty();
    assertThat(KeySteps.of(key, policy, now, 2, DueFiringsTest::read).times())
        .isEqualTo(owed.subList(0, 2));
  }

  @Test
  void jitterSpreadsNamesEvenlyOverTheSpan() {
    Timetable spread = ScheduleText.parse(HOURLY + "; jitter PT10M");
    Map<Long, Long> byMinute =
        IntStream.range(0, 10_000)
            .boxed()
            .collect(
                Collectors.groupingBy(
                    i -> spread.hashedBy("tenant-" + i).offset().toMinutes(),
                    Collectors.counting()));
    assertThat(byMinute)
        .hasSize(10)
        .allSatisfy((minute, count) -> assertThat(count).isBetween(900L, 1_100L));
  }

  /** 1 January 2030 is a Tuesday, and the calendar has the first three days of the year off. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          cron 0 1 * * * in UTC (unix); calendar c skip     | 1 | ''    | 02T01
          cron 0 1 1 * * in UTC (unix); calendar c next     | 1 | ''    | 02T01
          cron 0 1 1 * * in UTC (unix); calendar c next     | 4 | 01:00 | 05T01
          cron 0 1 * * * in UTC (unix); calendar c skip     | 4 | 01:00 | 05T01
          fixed delay PT1M; calendar c skip                 | 1 | ''    | 02T00
          """)
  void aDayOffIsNeitherFiredNorMissed(String schedule, int day, String expected, String next) {
    FiringStore.Advance advance =
        advance(
            due(schedule, schedule, Instant.EPOCH, at("01:00:00")),
            at("01:00:00").plus(Duration.ofDays(day - 1)));
    assertThat(words(advance)).isEqualTo(expected);
    assertThat(advance.next()).isEqualTo("2030-01-" + next + ":00:00Z");
  }

  @ParameterizedTest
  @CsvSource({"fixed rate PT1H", "fixed delay PT1H"})
  void boundsHoldForTheFirstAndTheLastFiring(String rule) {
    assertThat(
            advance(
                    due(null, rule + "; from 2030-01-01T05:00:00Z", at("00:00:00"), null),
                    at("00:00:00"))
                .next())
        .isEqualTo("2030-01-01T05:00:00Z");
    assertThat(
            advance(
                    due(null, rule + "; until 2029-01-01T05:00:00Z", at("00:00:00"), null),
                    at("00:00:00"))
                .next())
        .isEqualTo("infinity");
  }

  @Test
  void aScheduleThatCannotFireCanBeReplaced() {
    FiringStore.Advance advance =
        advance(
            job("cron @DAILY in Mars/Olympus (unix)", HALF_PAST, "01:10:00", "fire_once", 1),
            at("01:10:00"));
    assertThat(words(advance)).isEqualTo("01:00 skipped");
    assertThat(advance.next()).isEqualTo(at("01:30:00").toString());
  }

  private static AgendaStore.DueJob due(
      String former, String schedule, Instant changed, Instant due) {
    return new AgendaStore.DueJob(
        "job",
        schedule,
        changed,
        former,
        null,
        Optional.ofNullable(due),
        Optional.empty(),
        false,
        "fire_once",
        1);
  }

  private static Timetable read(String stored) {
    return ScheduleText.parse(stored)
        .hashedBy("job")
        .using(new WorkDays(ZoneOffset.UTC, day -> day.getDayOfYear() > 3));
  }

  /** A job whose next firing under its former schedule was at 01:00. */
  private static AgendaStore.DueJob job(
      String former, String schedule, String changed, String misfire, int bound) {
    return new AgendaStore.DueJob(
        "job",
        schedule,
        at(changed),
        former,
        null,
        Optional.of(at("01:00:00")),
        Optional.empty(),
        false,
        misfire,
        bound);
  }

  private static FiringStore.Advance advance(AgendaStore.DueJob job, Instant now) {
    return DueFirings.of(job, now, DueFiringsTest::read);
  }

  private static String words(FiringStore.Advance advance) {
    return advance.firings().stream()
        .map(
            firing ->
                LocalTime.ofInstant(firing.time(), ZoneOffset.UTC)
                    + (firing.skipReason() != null
                        ? " skipped"
                        : firing.catchUp() ? " catch-up" : ""))
        .collect(Collectors.joining("; "));
  }

  private static Instant at(String time) {
    return Instant.parse("2030-01-01T" + time + "Z");
  }
}
