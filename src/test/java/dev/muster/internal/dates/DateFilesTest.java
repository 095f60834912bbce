package dev.muster.internal.dates;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.LocalDate;
import java.time.Year;
import java.time.ZoneId;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DateFilesTest {
  private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          2030-12-25>2030-12-26                                   | 2030-12-25 2030-12-26
          2030-12-25, 2030-12-26                                  | 2030-12-25 2030-12-26
          2030-12-24..2030-12-26                                  | 2030-12-24 2030-12-25 2030-12-26
          Holidays 2030>name;date>>Christmas;25.12.2030>;         | 2030-12-25
          "12/25/2030","Christmas"># 2030-12-26                   | 2030-12-25
          Wed, 25 Dec 2030>December 26th, 2030>20301227           | 2030-12-25 2030-12-26 2030-12-27
          Holidays 2030/31>Column1,Column2>1,2030-12-25           | 2030-12-25
          Dec 25, 2030, Dec 26, 2030                              | 2030-12-25 2030-12-26
          id,date,paid>1,25 Dec 2030,1                            | 2030-12-25
          2030-12-26 2. Weihnachtstag>2030-07-04,4th of July      | 2030-07-04 2030-12-26
          2030-12-25 Christmas 2030>2030-12-26 # day 2            | 2030-12-25 2030-12-26
          2030/12/25 00:00:00,Christmas                           | 2030-12-25
          """)
  void readsAList(String lines, String dates) {
    assertThat(read("\uFEFF" + lines.replace(">", "\r\n"))).isEqualTo(dates);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          2030-12-25>01/05/2030                | line 2, '01/05/2030': 01/05/2030 could have the day or the month first
          2030-02-30                           | no such day
          25.12.30>2030-12-26                  | line 1
          2030-12-25>Boxing Day                | line 2
          2030-12-24 13:00>2030-12-25          | line 1
          from,to>2030-12-24,2030-12-31        | several dates
          2030-12-31..2030-12-24               | runs backwards
          1970-01-01..9999-12-31               | over 50,000 dates
          date,name                            | no dates
          """)
  void refusesAListThatCouldBeMisread(String lines, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read(lines.replace(">", "\n")))
        .withMessageContaining(cause);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          DTSTART;VALUE=DATE:20301225                                                    | 2030-12-25
          DTSTART;VALUE=DATE:20301225>DTEND;VALUE=DATE:20301227                          | 2030-12-25 2030-12-26
          DTSTART:20301225>DURATION:P2D                                                  | 2030-12-25 2030-12-26
          DTSTART:20301224T230000Z>DTEND:20301225T230000Z                                | 2030-12-25
          DTSTART;TZID=W. Europe:20301225T000000>DTEND;TZID=W. Europe:20301225T235959    | 2030-12-25
          DTSTART:203012> 25>BEGIN:VALARM>DURATION:P9D>END:VALARM                        | 2030-12-25
          DTSTART:20301128>RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH;COUNT=3                | 2030-11-28 2031-11-27 2032-11-25
          DTSTART:20300527>RRULE:FREQ=YEARLY;BYMONTH=5;BYDAY=MO;BYSETPOS=-1;COUNT=2      | 2030-05-27 2031-05-26
          DTSTART:20300104>RRULE:FREQ=WEEKLY;INTERVAL=2;WKST=SU;BYDAY=FR;COUNT=2         | 2030-01-04 2030-01-18
          DTSTART:20301225>RRULE:FREQ=YEARLY;UNTIL=20321225T000000Z>EXDATE:20311225      | 2030-12-25 2032-12-25
          DTSTART:20300419>RDATE;VALUE=DATE:20310411,20320326                            | 2030-04-19 2031-04-11 2032-03-26
          DTSTART:20301225>+DTSTART:20301226>STATUS:CANCELLED                            | 2030-12-25
          DTSTART:20301225>RRULE:FREQ=YEARLY>+DTSTART:20310411                           | 2030-12-25 2031-04-11 2031-12-25
          DTSTART:20301225>RRULE:FREQ=YEARLY>+DTSTART:20301231>DURATION:P2D              | 2030-12-25 2030-12-31 2031-01-01 2031-12-25
          DTSTART:20301225>RRULE:FREQ=YEARLY>+DTSTART:20300419>+DTSTART:20300501>RRULE:FREQ=YEARLY;UNTIL=20311231 | 2030-04-19 2030-05-01 2030-12-25 2031-05-01 2031-12-25
          DTSTART:20301231>DURATION:P2D>RRULE:FREQ=YEARLY>+DTSTART:20310411              | 2030-12-31 2031-01-01 2031-04-11 2031-12-31
          UID:a>DTSTART:20301225>RRULE:FREQ=YEARLY;COUNT=2>+UID:a>RECURRENCE-ID:20311225>DTSTART:20311229 | 2030-12-25 2031-12-29
          """)
  void readsEvents(String lines, String dates) {
    assertThat(read(calendar(lines))).isEqualTo(dates);
    assertThat(read("\uFEFF\n" + calendar(lines).replace("\r\n", "\n\n"))).isEqualTo(dates);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "24 - 26 December 2030", "1 Mai 2030", "Christmas 2030-12-25", "2030-12-27..31",
        "2030-10-03/04", "24, 25 Nov 2030", "24,25 Nov 2030,Fair", "2030-12-24 to 26",
        "2030-12-24 bis 26", "2030-12-24 - Dec 26", "2030-12-24, 25", "2030-12-24..",
        "24 Dec, 25 Dec 2030", "2030-12-24;26.12.", "2030-12-24 (3 days)"
      })
  void noDayOfALineIsDropped(String line) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("Holidays, 2030\n" + line + "\n2030-01-01"))
        .withMessageContaining("line 2, '" + line + "'");
  }

  @Test
  void anEndlessEventGoesTenYearsAhead() {
    assertThat(read(calendar("DTSTART:20301225>RRULE:FREQ=YEARLY")))
        .hasSize(11 * 11 - 1)
        .endsWith("2040-12-25");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SUMMARY:Party>DTSTART:20301224T130000>DTEND:20301224T170000 | 'Party': it lasts from 2030-12-24T13:00
          SUMMARY:Party                                               | no DTSTART
          DTSTART:20301325                                            | is not a date
          DTSTART:20301225>DTEND:20301220                             | ends before it starts
          DTSTART:20301225>RRULE:FREQ=SECONDLY                        | repeats within a day
          DTSTART:20301225>RRULE:FREQ=OFTEN                           | Cannot use the event
          DTSTART:20301225>DURATION:P99999D                           | over 50,000 dates
          """)
  void refusesAnEventThatIsNotWholeDays(String lines, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read(calendar(lines)))
        .withMessageContaining(cause);
  }

  @Test
  void refusesAFileThatIsCutShort() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read(calendar("DTSTART:20301225").replace("END:VCALENDAR", "")))
        .withMessageContaining("cut short");
  }

  /** A > ends a line, and a + begins another event. */
  private static String calendar(String lines) {
    return ("BEGIN:VCALENDAR>VERSION:2.0>BEGIN:VEVENT>"
            + lines.replace("+", "END:VEVENT>BEGIN:VEVENT>")
            + ">END:VEVENT>END:VCALENDAR>")
        .replace(">", "\r\n");
  }

  private static String read(String text) {
    return DateFiles.read(text, BERLIN, Year.of(2030)).stream()
        .map(LocalDate::toString)
        .collect(Collectors.joining(" "));
  }
}
