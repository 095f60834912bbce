package dev.muster.job;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.muster.internal.cron.ScheduleText;
import dev.muster.internal.cron.Timetable;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkCalendarTest {
  private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");
  private static final WorkCalendar BANK =
      WorkCalendar.named("bank")
          .zone(BERLIN)
          .plusDaysOffIn("2030-01-01\n2030-05-01\n2030-05-31")
          .plusWorkingDays(List.of(LocalDate.parse("2030-02-02")));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          0 9 1 * *; calendar bank skip             | 02-01 03-01 04-01 07-01
          0 9 1 * *; calendar bank next             | 01-02 02-01 03-01 04-01 05-02 06-03
          0 9 1 * *; calendar bank previous         | 02-01 03-01 04-01 04-30 05-30
          0 9 * * *; calendar bank working day 3    | 01-04 02-04 03-05 04-03 05-06
          0 9 * * *; calendar bank working day -1   | 01-31 02-28 03-29 04-30 05-30
          0 9 * * SAT,SUN,MON; calendar bank next   | 01-07 01-14
          """)
  void firesOn(String text, String days) {
    List<String> expected = List.of(days.split(" "));
    assertThat(
            Schedule.read(text, BERLIN)
                .using(BANK)
                .next(Instant.parse("2030-01-01T00:00:00Z"), expected.size()))
        .map(firing -> firing.atZone(BERLIN).toLocalDateTime().toString())
        .isEqualTo(expected.stream().map(day -> "2030-" + day + "T09:00").toList());
  }

  /** Random calendars, rules and bounds in the weeks around real clock changes. */
  @Test
  void firesAsADayByDayReferenceDoes() {
    Random random = new Random(16);
    List<ClockChange> changes = ClockChange.all();
    int compared = 0;
    for (int round = 0; round < 600; round++) {
      // Every other one is in a zone with odd changes, of which there are many years.
      ClockChange change =
          Stream.generate(() -> changes.get(random.nextInt(changes.size())))
              .limit(round % 2 == 0 ? 1 : 50)
              .min(Comparator.comparing(one -> one.transition().getInstant()))
              .orElseThrow();
      ZoneId zone = change.zone();
      LocalDate middle = change.transition().getDateTimeBefore().toLocalDate();
      List<LocalDate> days = middle.minusDays(100).datesUntil(middle.plusDays(100)).toList();
      Set<DayOfWeek> weekend =
          new HashSet<>(random.ints(random.nextInt(4), 1, 8).mapToObj(DayOfWeek::of).toList());
      List<LocalDate> off = days.stream().filter(day -> random.nextInt(5) == 0).toList();
      List<LocalDate> added = days.stream().filter(day -> random.nextInt(9) == 0).toList();
      Predicate<LocalDate> working =
          day ->
              added.contains(day) || !(off.contains(day) || weekend.contains(day.getDayOfWeek()));
      WorkCalendar calendar =
          WorkCalendar.named("c").weekend(weekend).plusDaysOff(off).plusWorkingDays(added);

      LocalTime time =
          change
              .transition()
              .getDateTimeBefore()
              .toLocalTime()
              .plusMinutes(15L * random.nextInt(-5, 5));
      String rule =
          List.of(
                  "skip",
                  "next",
                  "previous",
                  "working day " + random.nextInt(1, 20),
                  "working day -" + random.nextInt(1, 20))
              .get(round % 5);
      int date =
          rule.startsWith("working") || random.nextBoolean()
              ? 0
              : middle.plusDays(random.nextInt(-2, 3)).getDayOfMonth();
      int weekday = rule.startsWith("working") || date > 0 ? 0 : random.nextInt(8);
      Instant start = change.transition().getInstant().minusSeconds(random.nextInt(40 * 86_400));
      Instant end = change.transition().getInstant().plusSeconds(random.nextInt(40 * 86_400));
      String text =
          "%s %s %s * %s; calendar c %s"
              .formatted(
                  time.getMinute(),
                  time.getHour(),
                  date == 0 ? "*" : date,
                  weekday == 0 ? "*" : weekday,
                  rule);
      Schedule schedule = Schedule.read(text, zone).startingAt(start).endingAt(end).using(calendar);

      List<Instant> expected =
          days.stream()
              .filter(
                  day ->
                      (date == 0 || day.getDayOfMonth() == date)
                          && (weekday == 0 || day.getDayOfWeek().getValue() == weekday))
              .flatMap(day -> placed(day, rule, working).stream())
              .map(day -> firstReached(day.atTime(time), zone))
              .filter(firing -> !firing.isBefore(start) && !firing.isAfter(end))
              .distinct()
              .sorted()
              .toList();
      assertThat(schedule.next(Instant.MIN, 1_000)).as("%s", schedule).isEqualTo(expected);
      assertThat(
              Stream.iterate(
                      schedule.previous(Instant.MAX),
                      Optional::isPresent,
                      last -> schedule.previous(last.get()))
                  .map(Optional::get)
                  .sorted())
          .as("%s backwards", schedule)
          .isEqualTo(expected);
      // The leader looks only at the candidates, which it works out with no calendar.
      Timetable bare = ScheduleText.parse(schedule.toString());
      assertThat(
              Stream.iterate(
                      bare.nextCandidate(Instant.MIN),
                      Optional::isPresent,
                      last -> bare.nextCandidate(last.get()))
                  .map(Optional::get)
                  .toList()
                  .containsAll(expected))
          .as("%s's candidates", schedule)
          .isTrue();
      compared += expected.size();
    }
    assertThat(compared).isGreaterThan(1_500);
  }

  @Test
  void aPeriodSkipsTheDaysOffOfTheCalendarsZone() {
    Random random = new Random(17);
    List<ClockChange> changes = ClockChange.all();
    for (int round = 0; round < 200; round++) {
      ClockChange change = changes.get(random.nextInt(changes.size()));
      LocalDate middle = change.transition().getDateTimeBefore().toLocalDate();
      List<LocalDate> off =
          middle
              .minusDays(6)
              .datesUntil(middle.plusDays(6))
              .filter(day -> random.nextBoolean())
              .toList();
      long period = 900L * random.nextInt(1, 120);
      long first = (change.transition().getInstant().getEpochSecond() - 400_000) / period * period;
      List<Instant> all =
          Stream.iterate(first, second -> second < first + 800_000, second -> second + period)
              .map(Instant::ofEpochSecond)
              .toList();
      Schedule schedule =
          Schedule.fixedRate(Duration.ofSeconds(period))
              .startingAt(all.get(0))
              .endingAt(all.get(all.size() - 1))
              .calendar("c", DayOffPolicy.SKIP)
              .using(
                  WorkCalendar.named("c").zone(change.zone()).weekend(Set.of()).plusDaysOff(off));
      List<Instant> expected =
          all.stream().filter(at -> !off.contains(LocalDate.ofInstant(at, change.zone()))).toList();
      assertThat(schedule.next(Instant.MIN, 10_000))
          .as("%s in %s", schedule, change.zone())
          .isEqualTo(expected);
      assertThat(
              Stream.iterate(
                      schedule.previous(Instant.MAX),
                      Optional::isPresent,
                      last -> schedule.previous(last.get()))
                  .map(Optional::get)
                  .sorted())
          .isEqualTo(expected);
    }
  }

  @Test
  void aCalendarWithNoWorkingDayEndsEverySearch() {
    WorkCalendar closed = WorkCalendar.named("c").weekend(List.of(DayOfWeek.values()));
    for (String text :
        List.of(
            "@daily; calendar c next",
            "@every 1s; calendar c skip",
            "fixed delay 1s; calendar c skip")) {
      assertThat(Schedule.read(text, BERLIN).using(closed).next(Instant.EPOCH)).isEmpty();
    }
  }

  @Test
  void aScheduleDoesNotGuessItsCalendar() {
    Schedule schedule = Schedule.cron("@daily", UTC).workingDayOfMonth("other", 3);
    assertThatIllegalStateException()
        .isThrownBy(() -> schedule.next(Instant.EPOCH))
        .withMessageContaining("'other'");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> schedule.using(BANK))
        .withMessageContaining("\"bank\"");
  }

  @Test
  void warnsSixtyDaysBeforeItRunsOut() {
    assertThat(BANK.warning(Instant.parse("2030-10-31T12:00:00Z"))).isEmpty();
    assertThat(BANK.warning(Instant.parse("2030-11-01T12:00:00Z")).orElseThrow())
        .contains("runs out on 2030-12-31");
    assertThat(BANK.warning(Instant.parse("2031-01-01T12:00:00Z")).orElseThrow())
        .contains("ran out on 2030-12-31");
    assertThat(WorkCalendar.named("weekends").warning(Instant.EPOCH)).isEmpty();
  }

  private static Optional<LocalDate> placed(
      LocalDate day, String rule, Predicate<LocalDate> working) {
    if (rule.startsWith("working")) {
      int number = Integer.parseInt(rule.substring("working day ".length()));
      List<LocalDate> month =
          day.withDayOfMonth(1)
              .datesUntil(day.withDayOfMonth(1).plusMonths(1))
              .filter(working)
              .toList();
      int index = number > 0 ? number - 1 : month.size() + number;
      return Optional.of(day).filter(any -> index >= 0 && month.indexOf(day) == index);
    }
    return Stream.iterate(day, other -> other.plusDays(rule.equals("next") ? 1 : -1))
        .limit(rule.equals("skip") ? 1 : 50)
        .filter(working)
        .findFirst();
  }

  private static Instant firstReached(LocalDateTime reading, ZoneId zone) {
    var change = zone.getRules().getTransition(reading);
    return change != null && change.isGap()
        ? change.getInstant()
        : reading.atZone(zone).toInstant();
  }
}
