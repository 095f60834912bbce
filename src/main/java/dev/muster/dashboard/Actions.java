package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.admin.ClusterInfo;
import dev.muster.admin.HistoryQuery;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.TriggerRequest;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.Schedule;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Confirms and performs what a button asked for. */
final class Actions {
  private static final Logger LOG = LoggerFactory.getLogger(Dashboard.class);

  /** The actions that are refused when repeated, each with its word in the history. */
  private static final Map<Action, String> ONCE_ONLY =
      Map.of(Action.RETRY, "retried", Action.CANCEL, "cancelled", Action.REMOVE_JOB, "removed");

  private Actions() {}

  static Model confirmation(Visit visit) {
    Fields query = visit.query();
    Action action = action(query);
    if (action.question.isEmpty()) {
      throw Refusal.malformed("That action needs no confirmation.");
    }
    String target = query.text("target");
    String subject =
        switch (action) {
          case CANCEL -> {
            RunInfo run = visit.run(query.number("target"));
            yield run.job() + " " + Formats.label(run);
          }
          case DRAIN ->
              visit.cluster().members().stream()
                  .map(MemberInfo::name)
                  .filter(target::equals)
                  .findAny()
                  .orElseThrow(() -> Refusal.missing("node " + Texts.quote(target)));
          case REMOVE_KEY -> KeySchedulePages.find(visit, target, query.text("key")).key();
          case REMOVE_CALENDAR -> CalendarPages.find(visit, target).name();
          case DISCARD_TASK -> QueuePages.describe(visit.admin(), target);
          default -> JobPages.find(visit, target).name();
        };
    if ((action == Action.TRIGGER && JobPages.find(visit, target).isQueue())
        || (action == Action.CANCEL && visit.run(query.number("target")).isQueue())) {
      throw new Refusal(
          409,
          "That cannot be done",
          "A queue is neither triggered nor cancelled. Enqueue a task, or pause it.");
    }
    if (action == Action.TRIGGER && JobPages.find(visit, target).isCommandLineSweep()) {
      throw new Refusal(
          409,
          "That cannot be done here",
          "This job belongs to 'muster sweep'. Repeat that command to run it.");
    }
    return new Model()
        .with("title", action.question.replace("%s", subject))
        .with("consequence", action.consequence)
        .with("label", action.label)
        .with(
            "warning",
            action == Action.DRAIN && isLastWorker(visit.cluster(), target)
                ? "This is the last node that takes work. Nothing will run until another is started."
                : "")
        .with("error", "")
        .with("parameters", "")
        .with("at", "")
        .with("destroys", action.destroys())
        .with("key", "dashboard-" + UUID.randomUUID())
        .with("href", Links.to("action", "do", action, "target", target, "key", query.text("key")))
        .with("back", pageOf(action, query, ""));
  }

  /** Performs the action and returns the link to its result. */
  static String perform(Admin admin, Fields query, Fields form) {
    Action action = action(query);
    String target = query.text("target");
    String result = pageOf(action, query, action);
    try {
      switch (action) {
        case TRIGGER ->
            result =
                Links.to("run", "id", admin.trigger(request(target, form)).id(), "done", action);
        case PAUSE_JOB -> admin.pauseJob(target);
        case RESUME_JOB -> admin.resumeJob(target);
        case REMOVE_JOB -> {
          admin.removeJob(target);
          result = Links.to("jobs", "done", action);
        }
        case SAVE_SCHEDULE -> admin.overrideSchedule(target, Schedule.parse(form.text("schedule")));
        case SAVE_KEY ->
            admin.changeSchedule(
                KeySchedulePages.queue(target),
                query.text("key"),
                Schedule.parse(form.text("schedule")));
        case PAUSE_KEY -> admin.pauseSchedule(KeySchedulePages.queue(target), query.text("key"));
        case RESUME_KEY -> admin.resumeSchedule(KeySchedulePages.queue(target), query.text("key"));
        case REMOVE_KEY -> admin.removeSchedule(KeySchedulePages.queue(target), query.text("key"));
        case RESET_SCHEDULE -> admin.resetSchedule(target);
        case SAVE_CALENDAR ->
            result = Links.to("calendar", "name", CalendarPages.save(admin, form), "done", action);
        case REMOVE_CALENDAR -> {
          admin.removeCalendar(target);
          result = Links.to("calendars", "done", action);
        }
        case PAUSE_RUN -> admin.pauseRun(query.number("target"));
        case RESUME_RUN -> admin.resumeRun(query.number("target"));
        case STEER -> admin.steer(query.number("target"), SteeringForm.read(form));
        case CANCEL -> admin.cancel(query.number("target"));
        case RETRY -> admin.retry(query.number("target"));
        case RERUN, MARK_DONE ->
            result =
                Links.to(
                    "run",
                    "id",
                    RepairForms.perform(admin, action, query.number("target"), query, form),
                    "done",
                    action);
        case BACKFILL -> RepairForms.backfill(admin, target, form);
        case DRAIN -> admin.drain(target);
        case RETRY_TASK, DISCARD_TASK -> QueuePages.settle(admin, action, target);
        case RETRY_ALL -> admin.retryFailed(target);
        case DISCARD_ALL -> admin.discardFailed(target);
      }
    } catch (MusterException e) {
      if (Errors.causes(e).stream().anyMatch(SQLException.class::isInstance)) {
        throw e;
      }
      if (wasJustDone(admin, action, query)) {
        return action == Action.REMOVE_JOB ? Links.to("jobs", "done", action) : result;
      }
      throw new Refusal(409, "That could not be done", String.valueOf(e.getMessage()));
    }
    LOG.info("Dashboard action {} on {}", Wording.word(action), Texts.quote(target));
    return result;
  }

  /** Whether the refusal comes of a second click, the first having done what it asks. */
  private static boolean wasJustDone(Admin admin, Action action, Fields query) {
    String verb = ONCE_ONLY.get(action);
    if (verb == null) {
      return false;
    }
    HistoryQuery last = HistoryQuery.all().limit(1);
    Instant since = admin.cluster().now().minus(Duration.ofMinutes(1));
    return admin
        .history(
            action == Action.REMOVE_JOB
                ? last.job(query.text("target"))
                : last.run(query.number("target")))
        .stream()
        .anyMatch(entry -> entry.action().equals(verb) && entry.at().isAfter(since));
  }

  private static boolean isLastWorker(ClusterInfo cluster, String node) {
    return cluster.members().stream()
        .noneMatch(
            other ->
                !other.name().equals(node)
                    && other.live()
                    && other.state() != MemberInfo.State.DRAINING);
  }

  private static Action action(Fields query) {
    return query
        .choice("do", Action.class)
        .orElseThrow(() -> Refusal.malformed("It names no action."));
  }

  private static String pageOf(Action action, Fields query, Object done) {
    String target = query.text("target");
    return switch (action) {
      case SAVE_KEY, PAUSE_KEY, RESUME_KEY ->
          Links.to("schedules", "job", target, "q", query.text("key"), "done", done);
      case REMOVE_KEY -> Links.to("schedules", "job", target, "done", done);
      case SAVE_CALENDAR, REMOVE_CALENDAR -> Links.to("calendar", "name", target, "done", done);
      case TRIGGER, PAUSE_JOB, RESUME_JOB, REMOVE_JOB, SAVE_SCHEDULE, RESET_SCHEDULE, BACKFILL ->
          Links.to("job", "name", target, "done", done);
      case PAUSE_RUN, RESUME_RUN, STEER, CANCEL, RETRY, RERUN, MARK_DONE ->
          Links.to("run", "id", target, "done", done);
      case DRAIN -> Links.to("./", "done", done);
      case RETRY_TASK, DISCARD_TASK -> QueuePages.pageOf(target, done);
      case RETRY_ALL, DISCARD_ALL -> Links.to("queue", "name", target, "done", done);
    };
  }

  /** The form's key makes a double click or a repeated post add one run. */
  private static TriggerRequest request(String job, Fields form) {
    Map<String, String> parameters = new HashMap<>();
    List<String> lines = form.text("parameters").replace("\uFEFF", "").lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      if (lines.get(i).isBlank()) {
        continue;
      }
      String[] pair = lines.get(i).split("=", 2);
      if (pair.length < 2 || parameters.put(pair[0].strip(), pair[1].strip()) != null) {
        throw Refusal.malformed(
            "Line %s of the parameters must be name=value, with a name of its own. Nothing was triggered."
                .formatted(i + 1));
      }
    }
    TriggerRequest now = TriggerRequest.of(job).parameters(parameters);
    TriggerRequest request = form.time("at").map(now::at).orElse(now);
    return form.text("key").isBlank() ? request : request.idempotencyKey(form.text("key"));
  }
}
