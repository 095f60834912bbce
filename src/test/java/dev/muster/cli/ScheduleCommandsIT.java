package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.admin.Admin;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import dev.muster.job.WorkCalendar;
import dev.muster.queue.TaskQueue;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("ci")
class ScheduleCommandsIT {
  private static final Schedule CODE = Schedule.cron("0 3 29 2 *", ZoneId.of("Asia/Tokyo"));
  private final TestCluster cluster = new TestCluster();
  private final Admin admin = cluster.admin();

  @BeforeEach
  void startNode() {
    cluster.start("web-1", Job.named("report").schedule(CODE).handler(task -> {}).build());
  }

  @AfterEach
  void stop() {
    cluster.close();
  }

  @Test
  void anOverrideIsShownBeforeItIsSaved() {
    CliProcess.Ended unsaved = muster("schedule", "report", "0 4 * * *; from 2090-01-01").exits(3);
    assertThat(unsaved.out())
        .contains("At 04:00 every day (Asia/Tokyo)", "Sun 2090-01-01 04:00:00 +09:00");
    assertThat(unsaved.err()).contains("--yes");
    assertThat(
            muster("schedule", "report", "@hourly", "--dry-run", "--json")
                .exits(0)
                .json()
                .get("next"))
        .hasSize(5);
    assertThat(admin.findJob("report").orElseThrow().schedule()).contains(CODE);

    muster("schedule", "report", "0 4 * * *; from 2090-01-01", "--yes").exits(0);
    assertThat(muster("jobs").exits(0).out())
        .contains("At 04:00", "overridden; the code says: At 03:00");
    assertThat(muster("schedule", "report", "--json").exits(0).json().get("codeSchedule").asText())
        .isEqualTo(CODE.toString());
    muster("schedule", "report", "--reset", "-y").exits(0);
    assertThat(admin.findJob("report").orElseThrow().schedule()).contains(CODE);
  }

  @Test
  void aCalendarIsImportedEditedAndWatched(@TempDir Path directory) throws Exception {
    Path file =
        Files.writeString(
            directory.resolve("days.ics"),
            "BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20201126\nRRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH;COUNT=2\nEND:VEVENT\nEND:VCALENDAR\n",
            StandardCharsets.UTF_16);
    assertThat(muster("schedule", "report", "@daily; calendar us skip", "-y").exits(2).err())
        .contains("no calendar \"us\"");
    muster("calendar", "us", "--import", file.toString(), "--weekend", "fri-sat", "-y").exits(0);
    assertThat(
            muster("calendar", "us", "--unlist", "2020-11-26", "--working", "2021-11-27", "-y")
                .exits(0)
                .out())
        .containsPattern("2020-11-26 +Thursday +no longer listed")
        .doesNotContain("2021-11-25");
    assertThat(admin.findCalendar("us"))
        .contains(
            WorkCalendar.named("us")
                .weekend(Set.of(DayOfWeek.FRIDAY, DayOfWeek.SATURDAY))
                .plusDaysOffIn("2021-11-25")
                .plusWorkingDays(List.of(LocalDate.of(2021, 11, 27))));
    assertThat(muster("calendars", "U").exits(0).out())
        .contains("Friday, Saturday", "needs more dates");
    assertThat(muster("doctor", "--strict").exits(1).out()).contains("ran out on 2021-12-31");
    admin.overrideSchedule(
        "report", Schedule.read("@daily; from 2090-01-01; calendar us skip", ZoneId.of("UTC")));
    assertThat(muster("calendar", "us", "--remove", "--dry-run").exits(3).err())
        .contains("named by schedules of 'report'");
    admin.resetSchedule("report");
    muster("calendar", "us", "--remove", "-y").exits(0);
    assertThat(admin.findCalendar("us")).isEmpty();
  }

  @Test
  void aKeysScheduleIsMadeListedChangedPausedAndRemoved() {
    TaskQueue<String> mail = TaskQueue.of("mail", String.class);
    cluster.start("web-2", mail.job((task, payload) -> {}).build());
    admin.putSchedule(mail.task("secret").key("zeta"), CODE);
    String four = "0 4 * * *; from 2090-01-01";
    assertThat(muster("schedule", "mail", four, "--key", "acme", "-y").exits(3).err())
        .contains("--payload");
    muster(
            "schedule",
            "mail",
            "@yearly",
            "-k",
            "acme",
            "-z",
            "Asia/Tokyo",
            "--payload",
            "secret",
            "--group",
            "eu",
            "-y")
        .exits(0);
    assertThat(muster("schedule", "mail", four, "-k", "acme", "-y").exits(0).out())
        .contains("Sun 2090-01-01 04:00:00 +09:00");
    muster("schedule", "mail", four, "-k", "acme", "--payload", "other", "-y").exits(0);
    muster("schedule", "mail", "-k", "acme", "--pause", "-y").exits(0);

    CliProcess.Ended list = muster("schedules", "mail", "--limit", "1").exits(0);
    assertThat(list.out())
        .containsPattern("acme +eu +At 04:00.* paused")
        .doesNotContain("zeta", "secret");
    assertThat(list.err()).contains("--after 'acme'");
    assertThat(
            muster("schedule", "mail", "-k", "zeta", "--json")
                .exits(0)
                .json()
                .get("schedule")
                .asText())
        .isEqualTo(CODE.toString());
    muster("schedule", "mail", four, "-k", "acme", "--payload", "x", "--group", "", "-y").exits(0);
    assertThat(admin.findSchedule(mail, "acme").orElseThrow().group()).isEmpty();
    muster("schedule", "mail", "-k", "acme", "--remove", "-y").exits(0);
    assertThat(admin.findSchedule(mail, "acme")).isEmpty();
  }

  private CliProcess.Ended muster(String... arguments) {
    return CliProcess.run(cluster.database(), arguments);
  }
}
