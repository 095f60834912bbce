package dev.muster.dashboard;

import dev.muster.admin.JobInfo;
import dev.muster.internal.text.Wording;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;

/** Edits a schedule. Only what has been shown, with its next firings, can be saved. */
final class ScheduleForm {
  private static final int SHOWN = 5;

  private ScheduleForm() {}

  static Model page(Visit visit) {
    Fields query = visit.query();
    JobInfo job = JobPages.find(visit, query.text("job"));
    String key = query.text("key");
    Optional<Schedule> current =
        key.isEmpty() ? job.schedule() : KeySchedulePages.find(visit, job.name(), key).schedule();
    Action save = key.isEmpty() ? Action.SAVE_SCHEDULE : Action.SAVE_KEY;
    ZoneId zone = query.zone("zone", current.flatMap(Schedule::zone).orElse(ZoneId.of("UTC")));
    String text = query.text("text");
    Model page =
        new Model()
            .with("title", "Schedule of " + (key.isEmpty() ? "" : key + " in ") + job.name())
            .with("key", key)
            .with("job", job.name())
            .with("text", text.isBlank() ? current.map(ScheduleForm::editable).orElse("") : text)
            .with("zones", Visit.zones(zone))
            .with(
                "back",
                key.isEmpty() ? Links.job(job.name()) : Links.to("schedules", "job", job.name()))
            .with("href", Links.to("action", "do", save, "target", job.name(), "key", key))
            .with("error", "")
            .with("preview", "");
    if (text.isBlank()) {
      return page;
    }
    try {
      Schedule typed = Schedule.read(text, zone);
      Schedule checked =
          key.isEmpty()
              ? visit.admin().previewSchedule(job.name(), typed)
              : visit.admin().previewSchedule(KeySchedulePages.queue(job.name()), key, typed);
      return page.with("preview", preview(visit, checked, zone));
    } catch (IllegalArgumentException e) {
      return page.with("error", String.valueOf(e.getMessage()));
    }
  }

  /**
   * Without the zone, which has a field of its own. It keeps the stored form if the dialect would
   * be lost.
   */
  private static String editable(Schedule schedule) {
    String bare = schedule.toString().replaceFirst("^cron ([^;]+) in \\S+ \\(\\w+\\)", "$1");
    try {
      return Schedule.read(bare, schedule.zone().orElse(ZoneOffset.UTC)).equals(schedule)
          ? bare
          : schedule.toString();
    } catch (IllegalArgumentException e) {
      return schedule.toString();
    }
  }

  private static Model preview(Visit visit, Schedule schedule, ZoneId zone) {
    List<Instant> firings = schedule.next(visit.cluster().now(), SHOWN);
    return new Model()
        .with("words", schedule.describe())
        .with("stored", schedule.toString())
        .with("warning", visit.calendarWarning(schedule))
        .with("ends", firings.size() < SHOWN)
        .list(
            "firings",
            firings,
            at -> visit.time(at).with("local", Wording.firing(at, schedule.zone().orElse(zone))));
  }
}
