package dev.muster.dashboard;

import dev.muster.admin.JobInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.admin.StepInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.internal.text.Wording;
import dev.muster.job.Schedule;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** What the pages of runs, tasks and jobs show of workflows. */
final class StepPages {
  private static final int FIRINGS = 20;

  private StepPages() {}

  /** A run's graph, its steps that need a look, and the task that is being followed. */
  static Optional<Model> flow(Visit visit, long run, List<StepInfo> steps) {
    if (steps.isEmpty()) {
      return Optional.empty();
    }
    String followed = visit.query().text("follow");
    Map<String, TaskInfo> tasks =
        followed.isBlank() ? Map.of() : visit.admin().follow(run, followed);
    if (tasks.isEmpty() && !followed.isBlank()) {
      tasks = visit.admin().follow(run, followed.strip());
    }
    return Optional.of(
        new Model()
            .with("chart", StepChart.of(steps))
            .with("followed", followed)
            .list(
                "path",
                List.copyOf(tasks.entrySet()),
                task -> TaskPages.row(task.getValue()).with("step", task.getKey()))
            .list(
                "notes",
                steps.stream()
                    .filter(
                        step ->
                            (step.note().isPresent() && step.state() != StepInfo.State.WAITING)
                                || isHeldUp(step, steps))
                    .toList(),
                StepPages::row));
  }

  /** The workflow's run that this one is a step of. */
  static Optional<Model> parent(Visit visit, RunInfo run) {
    return visit.admin().workflowOf(run.id()).stream()
        .mapToObj(visit.admin()::findRun)
        .flatMap(Optional::stream)
        .map(workflow -> visit.runRow(workflow).with("workflowId", workflow.id()))
        .findFirst();
  }

  /** The job's last firings by its steps, if it is a workflow. */
  static Optional<Model> grid(Visit visit, JobInfo job) {
    List<RunInfo> runs =
        visit.admin().runs(RunQuery.all().job(job.name()).limit(10 * FIRINGS)).stream()
            .filter(run -> run.number() > 0)
            .sorted(Comparator.comparing(RunInfo::fireTime).reversed())
            .limit(FIRINGS)
            .toList();
    Map<String, Map<Long, StepInfo>> byStep = new LinkedHashMap<>();
    for (int i = 0; i < runs.size() && (i < 2 || !byStep.isEmpty()); i++) {
      long id = runs.get(i).id();
      visit
          .admin()
          .steps(id)
          .forEach(
              step -> byStep.computeIfAbsent(step.name(), name -> new HashMap<>()).put(id, step));
    }
    List<RunInfo> oldestFirst = new ArrayList<>(runs);
    Collections.reverse(oldestFirst);
    ZoneId zone = job.schedule().flatMap(Schedule::zone).orElse(ZoneOffset.UTC);
    return Optional.of(new Model())
        .filter(any -> !byStep.isEmpty())
        .map(
            grid ->
                grid.with("zone", zone.equals(ZoneOffset.UTC) ? "UTC" : zone.getId())
                    .list(
                        "firings",
                        oldestFirst,
                        run ->
                            visit
                                .runRow(run)
                                .with("fired", Wording.firing(run.fireTime(), zone))
                                .with(
                                    "day",
                                    DateTimeFormatter.ofPattern("MMM d", Locale.ENGLISH)
                                        .format(run.fireTime().atZone(zone)))
                                .with(
                                    "clock",
                                    DateTimeFormatter.ofPattern("HH:mm", Locale.ROOT)
                                        .format(run.fireTime().atZone(zone))))
                    .list(
                        "rows",
                        List.copyOf(byStep.entrySet()),
                        step ->
                            new Model()
                                .with("step", step.getKey())
                                .list(
                                    "cells",
                                    oldestFirst,
                                    run ->
                                        new Model()
                                            .with("runHref", Links.run(run.id()))
                                            .with(
                                                "cell",
                                                Optional.ofNullable(step.getValue().get(run.id()))
                                                    .map(StepPages::row)))));
  }

  static Model row(StepInfo step) {
    String counts =
        Wording.brief((double) step.succeededTasks())
            + " of "
            + Wording.brief((double) step.totalTasks());
    return new Model()
        .with("name", step.name())
        .with("state", Wording.word(step.state()))
        .with("stepHref", step.runId().isPresent() ? Links.run(step.runId().getAsLong()) : "")
        .with("critical", step.critical())
        .with("counts", step.runId().isPresent() ? counts + " done" : "")
        .with("took", step.duration().isZero() ? "" : Wording.duration(step.duration()))
        .with("note", step.note());
  }

  /** Whether it waits though every step that it needs is over. */
  private static boolean isHeldUp(StepInfo step, List<StepInfo> steps) {
    return step.note().isPresent()
        && steps.stream()
            .filter(other -> step.needs().containsKey(other.name()))
            .noneMatch(
                other ->
                    other.state() == StepInfo.State.WAITING
                        || other.state() == StepInfo.State.RUNNING);
  }

  /** A workflow's step is refused any schedule, even one that no shortest period rules out. */
  static boolean mayHaveSchedule(Visit visit, JobInfo job) {
    if (job.schedule().isPresent() || job.scheduleProblem().isPresent() || job.isQueue()) {
      return true;
    }
    try {
      visit.admin().previewSchedule(job.name(), Schedule.cron("0 0 29 2 *", ZoneOffset.UTC));
      return true;
    } catch (IllegalArgumentException refused) {
      return false;
    }
  }
}
