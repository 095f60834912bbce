package dev.muster.internal.leader;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.FiringStore;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.stream.Collectors;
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
    return DueFirings.of(job, now, Schedule::parse);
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
