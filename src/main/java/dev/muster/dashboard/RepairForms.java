package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.admin.BackfillRequest;
import dev.muster.admin.FiringInfo;
import dev.muster.admin.JobInfo;
import dev.muster.admin.RerunRequest;
import dev.muster.admin.RunInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.TaskState;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.Schedule;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.List;
import java.util.function.Supplier;

/** The forms that rerun, mark and backfill. Each shows what it will do before it does it. */
final class RepairForms {
  private static final int MAX_SHOWN = 100;

  private RepairForms() {}

  static Model rerunButton(long run, String task) {
    return Links.button("Rerun", Links.to("rerun", "run", run, "task", task));
  }

  static List<Model> taskActions(Visit visit, RunInfo run, TaskInfo task) {
    if (task.kind() != TaskInfo.Kind.WORK
        || !whole(visit.admin(), run.id()).state().isOver()
        || !visit.admin().steps(run.id()).isEmpty()) {
      return List.of();
    }
    Model rerun = rerunButton(run.id(), task.name());
    return task.state() == TaskState.FAILED && visit.admin().findSweep(run.id()).isEmpty()
        ? List.of(
            Links.button("Mark as done", Links.to("mark", "run", run.id(), "task", task.name())),
            rerun)
        : List.of(rerun);
  }

  static Model rerun(Visit visit) {
    Fields query = visit.query();
    RunInfo run = visit.run(query.number("run"));
    boolean following = !query.text("following").isEmpty();
    Model page =
        form(visit, run, Action.RERUN)
            .with(
                "title",
                "Rerun "
                    + (query.text("task").isEmpty() ? "" : query.text("task") + " of ")
                    + run.job()
                    + " "
                    + Formats.label(run)
                    + "?")
            .with("isStep", visit.admin().workflowOf(run.id()).isPresent())
            .with("following", following)
            .with(
                "toggle",
                Links.to(
                    "rerun",
                    "run",
                    run.id(),
                    "task",
                    query.text("task"),
                    "following",
                    following ? "" : "on"));
    return explained(
        page,
        () ->
            page.list(
                "again",
                List.copyOf(visit.admin().previewRerun(request(run.id(), query)).entrySet()),
                job -> Model.pair(job.getKey(), Wording.count(job.getValue(), "task"))));
  }

  static Model mark(Visit visit) {
    RunInfo run = visit.run(visit.query().number("run"));
    return form(visit, run, Action.MARK_DONE)
        .with("title", "Mark " + visit.query().text("task") + " of " + run.job() + " as done?");
  }

  static Model backfill(Visit visit) {
    Fields query = visit.query();
    JobInfo job = JobPages.find(visit, query.text("job"));
    ZoneId zone = zone(visit.admin(), job.name());
    Model page =
        new Model()
            .with("title", "Backfill " + job.name())
            .with("job", job.name())
            .with("zone", zone.getId())
            .with("atOnce", query.text("atOnce").isBlank() ? "1" : query.text("atOnce"))
            .with("back", Links.job(job.name()))
            .with("href", Links.to("action", "do", Action.BACKFILL, "target", job.name()))
            .with("error", "")
            .with("preview", "");
    List.of("from", "to", "failed", "unknown").forEach(name -> page.with(name, query.text(name)));
    return query.text("from").isBlank()
        ? page
        : explained(
            page,
            () ->
                page.with(
                    "preview",
                    preview(
                        visit.admin().previewBackfill(request(job.name(), zone, query)), zone)));
  }

  /** Returns the run to show afterwards. */
  static long perform(Admin admin, Action action, long run, Fields query, Fields form) {
    RunInfo whole = whole(admin, run);
    // Or a form that is sent twice would apply the work twice.
    if (!closing(whole).equals(query.text("closed"))) {
      throw new MusterException(
          "run " + whole.id() + " has been reopened since this form was shown; look at it again");
    }
    if (action == Action.MARK_DONE) {
      admin.markDone(run, List.of(query.text("task")), form.text("reason"));
    } else {
      RerunRequest request = request(run, query);
      admin.rerun(form.text("reason").isBlank() ? request : request.reason(form.text("reason")));
    }
    return whole.id();
  }

  static void backfill(Admin admin, String job, Fields form) {
    admin.backfill(request(job, zone(admin, job), form));
  }

  private static Model form(Visit visit, RunInfo run, Action action) {
    Fields query = visit.query();
    return new Model()
        .with("back", Links.run(run.id()))
        .with("error", "")
        .with(
            "href",
            Links.to(
                "action",
                "do",
                action,
                "target",
                run.id(),
                "task",
                query.text("task"),
                "following",
                query.text("following"),
                "closed",
                closing(whole(visit.admin(), run.id()))));
  }

  private static Model preview(List<FiringInfo> firings, ZoneId zone) {
    long chosen = firings.stream().filter(FiringInfo::chosen).count();
    List<FiringInfo> owed =
        firings.stream().filter(firing -> firing.state() != FiringInfo.State.SUCCEEDED).toList();
    return new Model()
        .with(
            "summary",
            "%s, %s succeeded, %s to run"
                .formatted(
                    Wording.count(firings.size(), "firing"),
                    Wording.number(firings.size() - owed.size()),
                    Wording.number(chosen)))
        .with("chosenCount", chosen == 0 ? "" : Wording.count(chosen, "firing"))
        .with("more", Math.max(0, owed.size() - MAX_SHOWN))
        .list(
            "firings",
            owed.stream().limit(MAX_SHOWN).toList(),
            firing ->
                new Model()
                    .with("local", Wording.firing(firing.fireTime(), zone))
                    .with("state", Wording.word(firing.state()))
                    .with("chosen", firing.chosen())
                    .with("note", firing.note()));
  }

  /** A refusal is shown on the form. */
  private static Model explained(Model page, Supplier<Model> filled) {
    try {
      return filled.get();
    } catch (MusterException | IllegalArgumentException e) {
      if (Errors.causes(e).stream().anyMatch(SQLException.class::isInstance)) {
        throw e;
      }
      return page.with("error", String.valueOf(e.getMessage()));
    }
  }

  private static RerunRequest request(long run, Fields query) {
    RerunRequest request = RerunRequest.of(run).following(!query.text("following").isEmpty());
    return query.text("task").isEmpty() ? request : request.tasks(List.of(query.text("task")));
  }

  private static BackfillRequest request(String job, ZoneId zone, Fields fields) {
    BackfillRequest request =
        BackfillRequest.of(
                job,
                date(fields, "from").atStartOfDay(zone).toInstant(),
                date(fields, "to").plusDays(1).atStartOfDay(zone).toInstant())
            .atOnce((int) Math.max(0, Math.min(fields.number("atOnce", 1), Integer.MAX_VALUE)));
    request = fields.text("failed").isEmpty() ? request : request.withFailed();
    return fields.text("unknown").isEmpty() ? request : request.withUnknown();
  }

  private static LocalDate date(Fields fields, String name) {
    try {
      return LocalDate.parse(fields.text(name).strip());
    } catch (DateTimeException e) {
      throw new IllegalArgumentException(
          Texts.quote(fields.text(name)) + " is not a date; write it as 2030-01-31", e);
    }
  }

  private static ZoneId zone(Admin admin, String job) {
    return admin
        .findJob(job)
        .flatMap(JobInfo::schedule)
        .flatMap(Schedule::zone)
        .orElse(ZoneId.of("UTC"));
  }

  /** The run, or its workflow's. */
  private static RunInfo whole(Admin admin, long run) {
    return admin
        .findRun(admin.workflowOf(run).orElse(run))
        .orElseThrow(() -> Refusal.missing("run " + run));
  }

  private static String closing(RunInfo run) {
    return run.finishedAt().map(Instant::toString).orElse("");
  }
}
