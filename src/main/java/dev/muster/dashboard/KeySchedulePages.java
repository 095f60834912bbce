package dev.muster.dashboard;

import dev.muster.admin.ScheduleInfo;
import dev.muster.internal.text.Texts;
import dev.muster.job.Schedule;
import dev.muster.queue.TaskQueue;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The schedules of a queue's keys: their list, and the buttons of one. */
final class KeySchedulePages {
  private KeySchedulePages() {}

  static Model list(Visit visit) {
    String job = JobPages.find(visit, visit.query().text("job")).name();
    String prefix = visit.query().text("q");
    String after = visit.query().text("after");
    Function<String, String> link =
        key -> Links.to("schedules", "job", job, "q", prefix, "after", key);
    return Visit.paged(
            "schedules",
            visit.admin().schedules(queue(job), prefix, after, Visit.PAGE_SIZE + 1),
            info -> row(visit, job, info),
            last -> link.apply(last.key()))
        .with("first", after.isEmpty() ? "" : link.apply(""))
        .with("title", "Schedules of " + job)
        .with("job", job)
        .with("jobHref", Links.job(job))
        .with("q", prefix);
  }

  /** A link to the job's list, if it has any. */
  static Optional<String> link(Visit visit, String job) {
    return visit.admin().schedules(queue(job), "", "", 1).stream()
        .findAny()
        .map(any -> Links.to("schedules", "job", job));
  }

  static ScheduleInfo find(Visit visit, String job, String key) {
    return visit
        .admin()
        .findSchedule(queue(job), key)
        .orElseThrow(() -> Refusal.missing("schedule for key " + Texts.quote(key)));
  }

  /** The pages never see a payload, so its type does not matter. */
  static TaskQueue<?> queue(String job) {
    return TaskQueue.of(job, String.class);
  }

  private static Model row(Visit visit, String job, ScheduleInfo info) {
    return new Model()
        .with("key", info.key())
        .with("group", info.group())
        .with("schedule", info.schedule().map(Schedule::describe))
        .with("problem", info.problem())
        .with("paused", info.paused())
        .with("nextFiring", info.nextFiring().map(visit::time))
        .with("lastFiring", info.lastFiring().map(visit::time))
        .with(
            "actions",
            List.of(
                Links.button("Change", Links.to("schedule", "job", job, "key", info.key())),
                button(info.paused() ? Action.RESUME_KEY : Action.PAUSE_KEY, job, info.key()),
                button(Action.REMOVE_KEY, job, info.key())));
  }

  private static Model button(Action action, String job, String key) {
    String route = action.question.isEmpty() ? "action" : "confirm";
    return action
        .button(job)
        .with("href", Links.to(route, "do", action, "target", job, "key", key));
  }
}
