package dev.muster.job;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.internal.cron.ScheduleText;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PastedCronTest {
  private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          CRON_TZ=Asia/Tokyo 0 3 * * *           | cron 0 3 * * * in Asia/Tokyo (unix)
          TZ=asia/tokyo @daily                   | cron @DAILY in Asia/Tokyo (unix)
          CRON_TZ="Asia/Tokyo" "0 3 * * *"       | cron 0 3 * * * in Asia/Tokyo (unix)
          "TZ=Asia/Tokyo 0 3 * * *" # nightly    | cron 0 3 * * * in Asia/Tokyo (unix)
          '0 3 * * *'                            | cron 0 3 * * * in Z (unix)
          `0 3 * * *`                            | cron 0 3 * * * in Z (unix)
          \u201C0 3 * * *\u201D                  | cron 0 3 * * * in Z (unix)
          0 3 * * * # it's "nightly"; really     | cron 0 3 * * * in Z (unix)
          0 3 * * FRI#3 # 3rd Friday             | cron 0 3 * * FRI#3 in Z (unix)
          0 3 * Sept tues,THUR,thurs,Weds        | cron 0 3 * SEP TUE,THU,THU,WED in Z (unix)
          0 3 * september TUESDAY                | cron 0 3 * SEPTEMBER TUESDAY in Z (unix)
          @every 5m                              | fixed rate PT5M
          @every 1h30m                           | fixed rate PT1H30M
          TZ=UTC @every 90s                      | fixed rate PT1M30S
          H H(0-5) * * *                         | cron H H(0-5) * * * in Z (unix)
          """)
  void worksLikeTheCleanForm(String pasted, String stored) {
    assertThat(Schedule.cron(pasted, UTC))
        .hasToString(stored)
        .isEqualTo(Schedule.read(pasted, UTC))
        .isEqualTo(Schedule.parse(stored));
  }

  @Test
  void aCrontabsLinesAreOneSchedule() {
    assertThat(Schedule.cron("# m h dom mon dow\r\nCRON_TZ=Asia/Tokyo\r\n0 3 * * *\r\n", UTC))
        .hasToString("cron 0 3 * * * in Asia/Tokyo (unix)");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          TZ=Mars/Olympus 0 3 * * *                   | Unknown time zone "Mars/Olympus"
          0 3 * * FRI #3                              | could be a comment or a weekday's number
          @every soon                                 | 'soon' is not a duration
          @every 500ms                                | whole seconds
          */90 * * * *                                | @every 90m
          0 0 12 ? * 2                                | Name the weekdays
          H(5-2) * * * *                              | the end of H's range is 2
          H H H * H                                   | both day fields
          fixed rate soon                             | @every 5m
          @daily; form 2030-01-01                     | Cannot read "form 2030-01-01"
          @daily; from 1/2/2030                       | '1/2/2030' is not a time
          @daily; from 2030-01-02; until 2030-01-01   | before it starts
          @daily; jitter 1m; jitter 2m                | twice
          @daily; jitter 32d                          | up to 31 days
          @daily; calendar de                         | write skip, next, previous
          @daily; calendar de working day 0           | from 1 to 31
          @monthly; calendar de working day 3         | Write * in both day fields
          @every 1h; calendar de next                 | no time of day to move
          """)
  void anEndUserIsToldTheCauseWithoutJava(String typed, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Schedule.read(typed, UTC))
        .withMessageContaining(cause)
        .satisfies(
            e ->
                assertThat(e.getMessage())
                    .doesNotContainPattern("Schedule\\.\\w|CronDialect|java|PT\\d"));
  }

  @Test
  void clausesAreReadInTheSchedulesZoneAndStoredInOneOrder() {
    Schedule typed =
        Schedule.read(
            "0 9 * * *; Jitter 10m; calendar de next; until 2030-12-31; from 2030-01-01 09:00;",
            ZoneId.of("Europe/Berlin"));
    assertThat(typed)
        .hasToString(
            "cron 0 9 * * * in Europe/Berlin (unix); from 2030-01-01T08:00:00Z; until 2030-12-31T22:59:59Z; calendar de next; jitter PT10M")
        .isEqualTo(Schedule.parse(typed.toString()))
        .isEqualTo(Schedule.read(typed.toString(), UTC));
    assertThat(typed.describe())
        .isEqualTo(
            "At 09:00 every day (Europe/Berlin), moved to the next working day if it is a day off in de, from 2030-01-01 09:00, until 2030-12-31 23:59:59, spread over 10 minutes");
  }

  @Test
  void hGivesEachNameItsOwnValueWithinTheRange() {
    Schedule schedule = Schedule.cron("H/15 H(2-5) H * *", UTC);
    Set<LocalDateTime> firsts = new HashSet<>();
    for (int i = 0; i < 3_000; i++) {
      List<Instant> firings = schedule.hashedBy("tenant-" + i).next(START, 5);
      assertThat(Duration.between(firings.get(0), firings.get(3))).hasMinutes(45);
      assertThat(firings.get(4)).isEqualTo(firings.get(0).plus(Duration.ofDays(31)));
      firsts.add(LocalDateTime.ofInstant(firings.get(0), UTC));
    }
    assertThat(firsts.stream().map(LocalDateTime::getMinute).distinct())
        .hasSize(15)
        .allMatch(minute -> minute < 15);
    assertThat(firsts.stream().map(LocalDateTime::getHour).distinct())
        .containsExactlyInAnyOrder(2, 3, 4, 5);
    assertThat(firsts.stream().map(LocalDateTime::getDayOfMonth).distinct())
        .hasSize(28)
        .allMatch(day -> day <= 28);
  }

  /** Stored firings rest on these, so they hold in every release. */
  @Test
  void theHashNeverChanges() {
    Job job =
        Job.named("report").schedule(Schedule.cron("H H * * *", UTC)).handler(task -> {}).build();
    assertThat(job.schedule().orElseThrow().describe()).isEqualTo("At 05:07 every day (UTC)");
    assertThat(ScheduleText.parse("fixed rate PT1H; jitter PT1H").hashedBy("report").offset())
        .hasSeconds(1160);
  }

  /** The manual's table of expressions that mean something else here. */
  @Test
  void expressionsMeanWhatTheManualSays() {
    assertThat(Schedule.cron("0 0 0 1 JAN/3 ?", UTC).next(START))
        .contains(Instant.parse("2026-04-01T00:00:00Z"));

    assertThat(
            org.springframework.scheduling.support.CronExpression.parse("0 0 0 * * SUN-SUN")
                .next(START.atZone(UTC))
                .toInstant())
        .isEqualTo("2026-01-02T00:00:00Z");
    assertThat(Schedule.cron("0 0 0 * * SUN-SUN", UTC).next(START))
        .contains(Instant.parse("2026-01-04T00:00:00Z"));

    assertThat(Schedule.cron("0 0 */10 * MON", UTC).next(START))
        .contains(Instant.parse("2026-05-11T00:00:00Z"));
    assertThat(Schedule.cron("0 0 1-31/10 * MON", UTC).next(START))
        .contains(Instant.parse("2026-01-05T00:00:00Z"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          0 9 * * *                           | PT24H
          0,59 * * * *                        | PT1M
          */25 * * * *                        | PT10M
          0 0,23 * * *                        | PT1H
          0 0,23 * * MON                      | PT23H
          0 0 1,31 * *                        | PT24H
          @monthly                            | PT672H
          fixed delay 30s                     | PT30S
          """)
  void theShortestPeriodIsTheClosestPairOfFirings(String text, Duration shortest) {
    assertThat(ScheduleText.typed(text, UTC).shortestPeriod()).isEqualTo(shortest);
  }
}
