package dev.muster.dashboard;

import dev.muster.admin.HistoryQuery;
import dev.muster.admin.JobInfo;
import dev.muster.admin.JobQuery;
import dev.muster.admin.RunInfo;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.Schedule;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The list of jobs, and one job. */
final class JobPages {
  private static final int BAR_HEIGHT = 24;
  private static final int BAR_STEP = 9;
  private static final int MIN_BAR = 4;

  private enum Only {
    FAILED,
    PAUSED
  }

  private JobPages() {}

  static Model jobs(Visit visit) {
    String filter = visit.query().text("q");
    String after = visit.query().text("after");
    Optional<Only> only = visit.query().choice("only", Only.class);
    String chosen = only.map(Wording::word).orElse("");
    JobQuery query =
        JobQuery.all()
            .nameContains(filter)
            .failedOnly(only.equals(Optional.of(Only.FAILED)))
            .pausedOnly(only.equals(Optional.of(Only.PAUSED)))
            .after(after)
            .limit(Visit.PAGE_SIZE + 1);
    Function<String, String> link =
        name -> Links.to("jobs", "q", filter, "only", chosen, "after", name);
    List<JobInfo> jobs = visit.admin().jobs(query);
    return Visit.paged("jobs", jobs, job -> row(visit, job), last -> link.apply(last.name()))
        .with("first", after.isEmpty() ? "" : link.apply(""))
        .with("title", "Jobs")
        .with("q", filter)
        .with("choices", Visit.options(Only.class, only))
        .with("filtered", !filter.isBlank() || only.isPresent() || !after.isEmpty());
  }

  static Model job(Visit visit) {
    JobInfo job = find(visit, visit.query().text("name"));
    List<Model> actions = new ArrayList<>();
    if (!job.isCommandLineSweep()) {
      actions.add(Action.TRIGGER.button(job.name()));
    }
    actions.add((job.paused() ? Action.RESUME_JOB : Action.PAUSE_JOB).button(job.name()));
    if (StepPages.mayHaveSchedule(visit, job)) {
      actions.add(Links.button("Change schedule", Links.to("schedule", "job", job.name())));
    }
    if (job.schedule().filter(schedule -> schedule.delay().isEmpty()).isPresent()) {
      actions.add(Links.button("Backfill", Links.to("backfill", "job", job.name())));
    }
    if (job.overriddenAt().isPresent()) {
      actions.add(Action.RESET_SCHEDULE.button(job.name()));
    }
    if (job.liveNodes() == 0) {
      actions.add(Action.REMOVE_JOB.button(job.name()));
    }
    return row(visit, job)
        .with("title", job.name())
        .with("expression", job.schedule().map(Schedule::toString))
        .with("codeSchedule", job.codeSchedule().map(Schedule::describe))
        .with("calendarWarning", job.schedule().flatMap(visit::calendarWarning))
        .with("actions", actions)
        .with(
            "changes",
            HistoryPage.latest(
                visit, HistoryQuery.all().job(job.name()), Links.to("history", "job", job.name())))
        .with("grid", StepPages.grid(visit, job))
        .with("allRuns", Links.to("runs", "job", job.name()))
        .list("runs", job.recentRuns(), visit::runRow);
  }

  static JobInfo find(Visit visit, String name) {
    Optional<JobInfo> job = visit.admin().findJob(name);
    return job.orElseThrow(() -> Refusal.missing("job " + Texts.quote(name)));
  }

  private static Model row(Visit visit, JobInfo job) {
    return new Model()
        .with("name", job.name())
        .with("href", Links.job(job.name()))
        .with("schedule", job.isQueue() ? "A queue" : job.schedule().map(Schedule::describe))
        .with("nextFiring", job.nextFiring().map(visit::time))
        .with("lastSuccess", job.lastSuccess().map(visit::time))
        .with("overridden", job.overriddenAt().map(visit::time))
        .with("problem", job.scheduleProblem())
        .with("paused", job.paused())
        .with("nodes", job.liveNodes())
        .with("last", job.recentRuns().stream().findFirst().map(visit::runRow))
        .list("bars", bars(job.recentRuns()))
        .with("failed", job.failedRun().isPresent() ? Links.run(job.failedRun().getAsLong()) : "")
        .with("ofCommandLine", job.isCommandLineSweep())
        .with(
            "actions",
            job.isCommandLineSweep() || job.isQueue()
                ? List.of()
                : List.of(Action.TRIGGER.button(job.name()).with("style", "plain")));
  }

  /** One bar a run, oldest first, as tall as the run was long. */
  private static List<Model> bars(List<RunInfo> runs) {
    long longest =
        Math.max(1, runs.stream().mapToLong(run -> run.duration().toMillis()).max().orElse(0));
    List<Model> bars = new ArrayList<>();
    for (int i = runs.size() - 1; i >= 0; i--) {
      RunInfo run = runs.get(i);
      long height = Math.max(MIN_BAR, BAR_HEIGHT * run.duration().toMillis() / longest);
      String tip = Formats.label(run) + " " + Formats.state(run);
      bars.add(
          new Model()
              .with("x", bars.size() * BAR_STEP)
              .with("y", BAR_HEIGHT - height)
              .with("height", height)
              .with("state", Formats.state(run))
              .with("href", Links.run(run.id()))
              .with("tip", tip + ", " + Wording.spacedDuration(run.duration())));
    }
    return bars;
  }
}
