package dev.muster.job;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.internal.text.Errors;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CronExpressionTest {
  /** A Thursday. */
  private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          @daily                |        | 2026-01-02 2026-01-03
          @Midnight             | QUARTZ | 2026-01-02 2026-01-03
          @hourly               |        | 2026-01-01T01:00 2026-01-01T02:00
          @weekly               | QUARTZ | 2026-01-04 2026-01-11
          @monthly              |        | 2026-02-01 2026-03-01
          @yearly               |        | 2027-01-01 2028-01-01
          @annually             | SPRING | 2027-01-01 2028-01-01
          */25 * * * *          |        | 2026-01-01T00:25 2026-01-01T00:50 2026-01-01T01:00
          */60 * * * *          |        | 2026-01-01T01:00 2026-01-01T02:00
          10/40 * * * * *       |        | 2026-01-01T00:00:10 2026-01-01T00:00:50 2026-01-01T00:01:10
          0 22-2/2 * * *        |        | 2026-01-01T02:00 2026-01-01T22:00 2026-01-02
          0 0 * * 0             |        | 2026-01-04 2026-01-11
          0 0 * * 7             |        | 2026-01-04 2026-01-11
          0 0 * * 5-7           |        | 2026-01-02 2026-01-03 2026-01-04 2026-01-09
          0 0 * * sat-Monday    |        | 2026-01-03 2026-01-04 2026-01-05 2026-01-10
          0 0 * * SUN-TUE       |        | 2026-01-04 2026-01-05 2026-01-06 2026-01-11
          0 0 1 nov-Feb *       |        | 2026-02-01 2026-11-01 2026-12-01 2027-01-01
          0 0 1 July *          |        | 2026-07-01 2027-07-01
          0 0 13 * FRI          |        | 2026-01-02 2026-01-09 2026-01-13 2026-01-16
          0 0 30 2 MON          |        | 2026-02-02 2026-02-09
          0 0 */2 * FRI         |        | 2026-01-09 2026-01-23 2026-02-13
          0 0 0 13 * FRI        |        | 2026-02-13 2026-03-13 2026-11-13
          0 0 * * */2           |        | 2026-01-03 2026-01-04 2026-01-06
          0 0 0 * * */2         |        | 2026-01-02 2026-01-04 2026-01-05
          0 0 0 ? * */2         | QUARTZ | 2026-01-03 2026-01-04 2026-01-06
          0 0 0 * * 1           |        | 2026-01-05 2026-01-12
          0 0 0 ? * 1           | SPRING | 2026-01-05 2026-01-12
          0 0 0 ? * 1           | QUARTZ | 2026-01-04 2026-01-11
          0 0 0 ? * 1 *         |        | 2026-01-04 2026-01-11
          0 0 0 ? * 0           |        | 2026-01-04 2026-01-11
          0 0 0 * * 7-7         |        | 2026-01-04 2026-01-11
          0 0 0 * * SUN-THU/2   |        | 2026-01-04 2026-01-06 2026-01-08 2026-01-11
          0 0 0 ? * 1-7         |        | 2026-01-02 2026-01-03 2026-01-04
          0 0 0 ? * MON-FRI     |        | 2026-01-02 2026-01-05
          0 0 0 ? * L           |        | 2026-01-03 2026-01-10
          0 0 0 ? * 6L          | QUARTZ | 2026-01-30 2026-02-27
          0 0 0 ? * friL        |        | 2026-01-30 2026-02-27
          0 0 0 ? * FRI#5       |        | 2026-01-30 2026-05-29
          0 0 * * 0#1,5#3       |        | 2026-01-04 2026-01-16 2026-02-01
          0 0 0 15,L * ?        |        | 2026-01-15 2026-01-31 2026-02-15 2026-02-28
          0 0 0 L-30 * ?        |        | 2026-03-01 2026-05-01
          0 0 0 LW * ?          |        | 2026-01-30 2026-02-27 2026-03-31
          0 0 0 L-3W * ?        |        | 2026-01-28 2026-02-25 2026-03-27
          0 0 0 1W 2,8 ?        |        | 2026-02-02 2026-08-03
          0 0 0 31W * ?         |        | 2026-01-30 2026-03-31 2026-05-29
          0 0 0 29 2 ? 2096/4   |        | 2096-02-29 2104-02-29
          0 0 0 29 2 MON        |        | 2044-02-29 2072-02-29
          """)
  void firesAt(String expression, CronDialect dialect, String firings) {
    Schedule schedule = cron(expression, dialect);
    Instant last = START;
    for (String text : List.of(firings.split(" "))) {
      Instant firing =
          (text.contains("T") ? LocalDateTime.parse(text) : LocalDate.parse(text).atStartOfDay())
              .toInstant(UTC);
      assertThat(schedule.next(last)).contains(firing);
      if (!last.equals(START)) {
        assertThat(schedule.previous(firing)).contains(last);
      }
      last = firing;
    }
    Schedule stored = Schedule.parse(schedule.toString());
    assertThat(stored).isEqualTo(schedule);
    assertThat(stored.previous(last.plusNanos(1))).contains(last);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                     |        | but has 0
          * * * *                |        | but has 4
          0 3 * * * /bin/backup  |        | end in a command
          0 12 * * ? *           |        | put 0 in front
          @reboot                |        | the macros are
          0 0 30 2 *             |        | never fires
          0 0 0 31W 4,6 ?        |        | never fires
          0 0 0 29 2 ? 2027      |        | never fires
          0 0 0 1 * MON#2        |        | never fires
          0 0 12 ? * 2           |        | on Tuesday in Spring, but on Monday in Quartz
          0 0 12 ? * 6#3         |        | CronDialect.SPRING or CronDialect.QUARTZ
          0 0 12 ? * 6L          |        | the last Saturday of the month in Spring
          0 0 12 ? * 0           | QUARTZ | day-of-week is 0, but must be from 1 to 7
          0 0 12 1 * MON         | QUARTZ | not both
          0 0 12 * * *           | UNIX   | has 6 fields, but CronDialect.UNIX takes 5
          0 12 * * *             | QUARTZ | takes 6 or 7
          60 * * * *             |        | minute is 60, but must be from 0 to 59
          0 24 * * *             |        | hour is 24
          0 0 0 * *              |        | day-of-month is 0
          0 0 1 1-13 *           |        | month is 13
          */0 * * * *            |        | step in the minute field is 0
          */90 * * * *           |        | Schedule.fixedRate
          1,,2 * * * *           |        | minute field cannot take ""
          99999999999 * * * *    |        | minute field cannot take "99999999999"
          0 0 1 JAN1 *           |        | month field cannot take "JAN1"
          0 0 1-L * *            |        | cannot take "1-L"
          0 0 L-31 * *           |        | after L- is 31
          0 0 * * 5#             |        | cannot take "5#"
          0 0 * * 5#6            |        | after # is 6
          0 0 * * 5#3#2          |        | cannot take "5#3#2"
          0 0 * * L              |        | FRIL
          0 0 0 1 1 ? 2031-2030  |        | run backwards
          """)
  void refuses(String expression, CronDialect dialect, String reason) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> cron(expression, dialect))
        .withMessageContainingAll('"' + expression + '"', reason);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          @daily               | At 00:00 every day
          * * * * * *          | Every second
          */5 * * * * *        | Every 5 seconds
          30 * * * * *         | At second 30 of every minute
          * 5 * * * *          | Every second of minute 5 of every hour
          * * * * *            | Every minute
          @hourly              | At minute 0 of every hour
          */25 * * * *         | At minutes 0, 25 and 50 of every hour
          5 */2 * * *          | At minute 5 of every 2 hours
          */15 9-17 * * 1-5    | Every 15 minutes from 09:00 to 17:59 on Monday to Friday
          0 9-17 * * *         | At minute 0 of hours 9 to 17
          30 6,18 1,15 * *     | At 06:30 and 18:30 on days 1 and 15 of the month
          0 0 13 * FRI         | At 00:00 on day 13 of the month and also on Friday
          0 0 0 13 * FRI,SUN   | At 00:00 on day 13 of the month if it is Friday or Sunday
          5 0 0 LW 1-3 ? 2030  | At 00:00:05 on the last weekday of the month in January to March in 2030
          0 0 0 ? * FRI#3      | At 00:00 on the third Friday of the month
          0 0 0 L-2 * ?        | At 00:00 on the day 2 days before the last day of the month
          0 0 0 15W * ?        | At 00:00 on the weekday nearest day 15 of the month
          """)
  void describes(String expression, String words) {
    assertThat(Schedule.cron(expression, UTC).describe()).isEqualTo(words + " (UTC)");
  }

  @Test
  void pastedTextWorksLikeTheCleanForm() {
    assertThat(Schedule.cron("\uFEFF 0, 30\t9\u201317\u00A0 * *  mon-Fri\r\n", UTC))
        .isEqualTo(Schedule.cron("0,30 9-17 * * MON-FRI", UTC));
  }

  @Test
  void messagesAreShortAndPrintable() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Schedule.cron("\033[2J * * * *", UTC))
        .withMessageNotContaining("\033");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Schedule.cron("1,".repeat(5_000), UTC))
        .withMessageContaining("the limit is 2000")
        .satisfies(e -> assertThat(e.getMessage()).hasSizeLessThan(200));
  }

  @Test
  void anyTextWorksOrIsRefusedInOurOwnWords() {
    String[] pieces = "* * ? 0 1 2 5 7 31 L W # - / , MON JUL".split(" ", -1);
    Random random = new Random(1);
    int accepted = 0;
    for (int i = 0; i < 3_000; i++) {
      String[] fields = {"0", "0", "0", "*", "*", "*"};
      StringBuilder field = new StringBuilder();
      random.ints(1 + random.nextInt(4), 0, pieces.length).forEach(p -> field.append(pieces[p]));
      fields[random.nextInt(6)] = field.toString();
      Schedule schedule;
      try {
        schedule = Schedule.cron(String.join(" ", fields), UTC);
      } catch (IllegalArgumentException e) {
        assertThat(Errors.causes(e))
            .extracting(cause -> cause.getStackTrace()[0].getClassName())
            .as(e.getMessage())
            .allMatch(thrower -> thrower.startsWith("dev.muster."));
        continue;
      }
      accepted++;
      assertThat(schedule.next(START)).as("%s", schedule).isPresent();
      assertThat(Schedule.parse(schedule.toString()).describe()).isEqualTo(schedule.describe());
    }
    assertThat(accepted).isGreaterThan(300);
  }

  private static Schedule cron(String expression, CronDialect dialect) {
    return dialect == null
        ? Schedule.cron(expression, UTC)
        : Schedule.cron(expression, UTC, dialect);
  }
}
