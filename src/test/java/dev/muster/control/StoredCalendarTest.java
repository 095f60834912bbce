package dev.muster.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.job.DayOffPolicy;
import dev.muster.job.Job;
import dev.muster.job.MisfirePolicy;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import dev.muster.job.WorkCalendar;
import dev.muster.queue.TaskQueue;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("ci")
class StoredCalendarTest extends OnCluster {
  private static final WorkCalendar OPEN = WorkCalendar.named("bank").weekend(Set.of());
  private static final Schedule ON_WORKING_DAYS = EVERY_SECOND.calendar("bank", DayOffPolicy.SKIP);

  @Test
  void aCalendarIsReadBackWhole() {
    WorkCalendar calendar =
        WorkCalendar.named("Börse_1")
            .zone(ZoneId.of("Asia/Dubai"))
            .weekend(Set.of(DayOfWeek.FRIDAY))
            .plusDaysOffIn("1970-01-01..2100-01-01")
            .plusWorkingDays(List.of(LocalDate.of(9999, 12, 31)))
            .through(LocalDate.of(2031, 6, 30));
    admin.putCalendar(OPEN);
    admin.putCalendar(calendar);
    assertThat(admin.findCalendar("Börse_1")).contains(calendar);
    assertThat(admin.calendars("BAN", "", 10)).containsExactly(OPEN);
    String first = admin.calendars("", "", 1).get(0).name();
    assertThat(admin.calendars("", first, 10))
        .singleElement()
        .extracting(WorkCalendar::name)
        .isNotEqualTo(first);
    assertThat(cluster.distribute().admin("other").findCalendar("bank")).isEmpty();
  }

  @Test
  void anEditThatComesBetweenIsKept() {
    LocalDate mine = LocalDate.of(2030, 1, 1);
    LocalDate theirs = LocalDate.of(2030, 1, 2);
    admin.putCalendar(OPEN);
    admin.changeCalendar(
        "bank",
        calendar -> {
          if (calendar.daysOff().isEmpty()) {
            admin.putCalendar(OPEN.plusDaysOff(List.of(theirs)));
          }
          return calendar.plusDaysOff(List.of(mine));
        });
    assertThat(admin.findCalendar("bank").orElseThrow().daysOff()).containsExactly(mine, theirs);
  }

  @Test
  void aChangedCalendarCountsFromTheNextFiring() {
    LocalDate today = LocalDate.now(ZoneOffset.UTC);
    admin.putCalendar(OPEN.plusDaysOff(List.of(today, today.plusDays(1))));
    start("a", idle("job").schedule(ON_WORKING_DAYS), idle("clock").schedule(EVERY_SECOND));
    awaitRuns("clock", RunState.SUCCEEDED, 2);
    assertThat(runs("job")).isEmpty();
    assertThat(awaitNextFiring("job"))
        .isEqualTo(today.plusDays(2).atStartOfDay().toInstant(ZoneOffset.UTC));

    admin.putCalendar(OPEN);
    awaitRuns("job", RunState.SUCCEEDED, 1);
    assertThatThrownBy(() -> admin.removeCalendar("bank"))
        .hasMessageContaining("named by schedules of 'job'");
  }

  @Test
  void aCalendarStaysWhileAReplacedScheduleOwesFirings() {
    TaskQueue<String> mail = TaskQueue.of("mail", String.class);
    admin.putCalendar(OPEN);
    start("a", idle("job"), idle("clock").schedule(EVERY_SECOND), mail.job((task, text) -> {}));
    admin.overrideSchedule("job", ON_WORKING_DAYS);
    admin.putSchedule(mail.task("").key("acme"), ON_WORKING_DAYS);
    awaitRuns("job", RunState.SUCCEEDED, 1);
    admin.pauseJob("job");
    admin.pauseSchedule(mail, "acme");
    awaitRuns("clock", RunState.SUCCEEDED, runs("clock").size() + 2);
    admin.overrideSchedule("job", EVERY_SECOND);
    admin.changeSchedule(mail, "acme", EVERY_SECOND);
    assertThatThrownBy(() -> admin.removeCalendar("bank"))
        .hasMessageContainingAll("'job'", "mail (key acme)", "still owe firings");

    admin.removeSchedule(mail, "acme");
    int before = runs("job").size();
    admin.resumeJob("job");
    awaitRuns("job", RunState.SUCCEEDED, before + 1);
    admin.removeCalendar("bank");
    assertThat(admin.findCalendar("bank")).isEmpty();
  }

  @Test
  void aMissingCalendarHoldsItsFiringsAndStopsNoOtherJob() {
    // More than the leader takes up in one pass.
    List<Job.Builder> jobs = new ArrayList<>();
    IntStream.range(0, 600)
        .forEach(
            i ->
                jobs.add(
                    idle("held-" + i).schedule(EVERY_SECOND.calendar("none", DayOffPolicy.SKIP))));
    jobs.add(
        idle("job")
            .schedule(ON_WORKING_DAYS)
            .misfire(MisfirePolicy.CATCH_UP)
            .overlap(OverlapPolicy.QUEUE));
    jobs.add(idle("clock").schedule(EVERY_SECOND));
    start("a", jobs.toArray(Job.Builder[]::new));
    Instant lastHeld = awaitRuns("clock", RunState.SUCCEEDED, 3).get(2).fireTime();
    assertThat(runs("job")).isEmpty();
    assertThat(admin.findJob("job").orElseThrow().scheduleProblem())
        .contains("There is no calendar \"bank\".");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> admin.overrideSchedule("clock", ON_WORKING_DAYS))
        .withMessage("There is no calendar \"bank\".");

    admin.putCalendar(OPEN);
    assertThat(awaitRuns("job", RunState.SUCCEEDED, 1).get(0).fireTime()).isBefore(lastHeld);
    assertThat(admin.findJob("job").orElseThrow().scheduleProblem()).isEmpty();
  }
}
