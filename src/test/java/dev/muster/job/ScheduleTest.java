package dev.muster.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ScheduleTest {
  private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");
  private static final Instant NOON = Instant.parse("2026-01-01T12:00:00Z");

  @Test
  void fixedRateFiresAtMultiplesSinceTheEpoch() {
    Schedule schedule = Schedule.fixedRate(Duration.ofMinutes(90));
    assertThat(schedule.next(NOON.minusNanos(1))).contains(NOON);
    assertThat(schedule.next(NOON)).contains(NOON.plusSeconds(5_400));
    assertThat(schedule.previous(NOON.plusNanos(1))).contains(NOON);
    assertThat(schedule.previous(NOON)).contains(NOON.minusSeconds(5_400));
    assertThat(schedule.next(Instant.EPOCH.minusSeconds(1))).contains(Instant.EPOCH);
    assertThat(schedule.delay()).isEmpty();
    assertThat(schedule.describe()).isEqualTo("Every 1 hour 30 minutes");
    assertThat(Schedule.fixedRate(Duration.ofHours(1)).describe()).isEqualTo("Every hour");
  }

  @Test
  void fixedDelayRoundsUp() {
    Schedule schedule = Schedule.fixedDelay(Duration.ofSeconds(30));
    assertThat(schedule.next(NOON)).contains(NOON.plusSeconds(30));
    assertThat(schedule.next(NOON.plusNanos(1))).contains(NOON.plusSeconds(31));
    assertThat(schedule.previous(NOON)).isEmpty();
    assertThat(schedule.delay()).contains(Duration.ofSeconds(30));
    assertThat(schedule.describe()).isEqualTo("30 seconds after the last run ends");
  }

  @Test
  void refusesDurationsThatItCannotKeep() {
    for (String text : List.of("PT0S", "PT-1S", "PT0.5S", "PT1.5S", "PT876001H")) {
      Duration duration = Duration.parse(text);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> Schedule.fixedRate(duration))
          .withMessageContaining("period is " + text);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> Schedule.fixedDelay(duration))
          .withMessageContaining("delay is " + text);
    }
  }

  @Test
  void storedFormsNeverChange() {
    Map.of(
            "cron 0 3 * * * in Europe/Berlin (unix)", Schedule.cron("0 3 * * *", BERLIN),
            "cron @DAILY in +05:45 (unix)", Schedule.cron("@daily", ZoneId.of("+05:45")),
            "cron 0 0 3 ? * MON in Europe/Berlin (spring)", Schedule.cron("0 0 3 ? * mon", BERLIN),
            "cron 0 0 3 ? * 2 in Europe/Berlin (quartz)",
                Schedule.cron("0 0 3 ? * 2", BERLIN, CronDialect.QUARTZ),
            "fixed rate PT5M", Schedule.fixedRate(Duration.ofSeconds(300)),
            "fixed delay PT48H", Schedule.fixedDelay(Duration.ofDays(2)))
        .forEach(
            (text, schedule) -> {
              assertThat(schedule).hasToString(text);
              assertThat(Schedule.parse(text)).isEqualTo(schedule).hasSameHashCodeAs(schedule);
            });
    assertThat(Schedule.cron("@daily", BERLIN))
        .isNotEqualTo(Schedule.cron("@daily", ZoneId.of("UTC")));
  }

  @Test
  void theLongestExpressionCanBeReadBack() {
    Schedule schedule = Schedule.cron("1,".repeat(995) + "10 * * * *", BERLIN);
    assertThat(Schedule.parse(schedule.toString())).isEqualTo(schedule);
  }

  @Test
  void parseNamesTheForms() {
    for (String text : List.of("", "0 3 * * *", "fixed rate soon")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> Schedule.parse(text))
          .withMessageContainingAll('"' + text + '"', "fixed rate PT5M");
    }
  }

  @Test
  void aPeriodsBoundsAreInTheZoneThatItNames() {
    assertThat(
            Schedule.read(
                "TZ=Asia/Tokyo @every 1h; from 2030-01-02 03:00; until 2030-01-02", BERLIN))
        .hasToString("fixed rate PT1H; from 2030-01-01T18:00:00Z; until 2030-01-02T14:59:59Z");
  }

  @Test
  void aBoundThatTheClocksSkipIsTheGapsEnd() {
    assertThat(
            Schedule.read("30 2 * * *; from 2030-03-31 02:30; until 2030-03-31 02:30", BERLIN)
                .next(NOON, 2))
        .containsExactly(Instant.parse("2030-03-31T01:00:00Z"));
  }

  @Test
  void aRefusalNamesARangeThatWorks() {
    Map.of(
            "@every 0s", "from 1s to 36500d",
            "@daily; jitter 0s", "from 1s to 31d",
            "0 0 H(29-31) 2 *", "is 29, but must be from 1 to 28",
            "0 0 H(5-40) 2 *", "is 40, but must be from 5 to 28")
        .forEach(
            (text, range) ->
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> Schedule.read(text, BERLIN))
                    .withMessageContaining(range));
  }

  @Test
  void aScheduleWithAYearEnds() {
    Schedule schedule = Schedule.cron("0 0 13 1 1 ? 2026", BERLIN);
    assertThat(schedule.next(Instant.MIN)).contains(NOON);
    assertThat(schedule.previous(Instant.MAX)).contains(NOON);
    assertThat(schedule.next(NOON)).isEmpty();
    assertThat(schedule.previous(NOON)).isEmpty();
  }

  @Test
  void nothingFiresBeyondTheEndsOfTime() {
    Duration second = Duration.ofSeconds(1);
    for (Schedule schedule :
        List.of(
            Schedule.cron("* * * * * *", BERLIN),
            Schedule.fixedRate(second),
            Schedule.fixedDelay(second))) {
      assertThat(schedule.next(Instant.MAX)).isEmpty();
      assertThat(schedule.previous(Instant.MIN)).isEmpty();
    }
  }
}
