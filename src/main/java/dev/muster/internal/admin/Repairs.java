package dev.muster.internal.admin;

import dev.muster.admin.RerunRequest;
import dev.muster.admin.TaskState;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.HistoryStore;
import dev.muster.internal.store.flow.FlowRun;
import dev.muster.internal.store.flow.FlowStore;
import dev.muster.internal.store.flow.RepairStore;
import dev.muster.internal.store.flow.StepRow;
import dev.muster.internal.store.run.ResultStore;
import dev.muster.internal.store.run.StoredRun;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.RunResult;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Works out what a retry, a mark or a rerun changes, explains a refusal, and makes the change. */
record Repairs(Sql sql, String scheduler, HistoryStore history) {
  /** A finished run, and the step of it that was asked for. */
  private record Target(FlowRun root, @Nullable StepRow step) {
    long run() {
      return step == null ? root.head().id() : step.runId();
    }

    String job() {
      return step == null ? root.head().job() : step.name();
    }
  }

  /** A rerun, with how many succeeded tasks of each job it applies again. */
  record Rerun(FlowRun root, RepairStore.Undoing undoing, Map<String, Long> again) {}

  FlowRun read(long run) {
    return new FlowStore(sql).read(run).orElseThrow(() -> StoredRun.missing(scheduler, run));
  }

  /** Reopens a failed or cancelled run. False if someone else has meanwhile. */
  boolean retry(FlowRun root, @Nullable Integer backfill) {
    List<StepRow> steps =
        root.steps().values().stream()
            .filter(step -> step.taskState() != TaskState.SUCCEEDED && !step.runSucceeded())
            .toList();
    RepairStore recorded = new RepairStore(history.ofRun("retried", root.head().id()));
    return recorded.reset(root, steps, true) && recorded.reopen(root, backfill);
  }

  void markDone(long run, List<String> names, String reason) {
    Target target = target(run, Optional.empty());
    FlowRun root = target.root();
    List<RepairStore.Named> named = named(target, names);
    if (new RepairStore(sql).isSweep(target.run())) {
      throw new MusterException(
          "job %s is a sweep, and a range that was marked as done would count as swept; retry the run once the cause is mended, or with skipBadRows"
              .formatted(Texts.quote(target.job())));
    }
    List<RepairStore.Named> failed =
        named.stream().filter(task -> task.state() == TaskState.FAILED).toList();
    Set<String> found = failed.stream().map(RepairStore.Named::name).collect(Collectors.toSet());
    for (RepairStore.Named task : named) {
      if (!found.contains(task.name())) {
        throw new MusterException(
            "task %s of run %s is in state %s; only a failed task can be marked as done"
                .formatted(Texts.quote(task.name()), run, Columns.word(task.state())));
      }
    }
    StepRow step = target.step();
    if (!(step == null ? root.head().planned() : step.runPlanned())) {
      throw new MusterException(
          "run "
              + run
              + " has no plan, so marking its planning as done would pass over all its work; retry it");
    }
    boolean reopening = !root.head().stopped() && (step == null || !step.runStopped());
    List<StepRow> steps = step == null ? List.of() : withHeldUp(root, List.of(step));
    String detail =
        "tasks %s of %s as done: %s"
            .formatted(Wording.names(names), Texts.quote(target.job()), reason);
    require(
        root,
        new RepairStore(history.aboutRun("marked", root.head().id(), detail))
            .mark(root, failed, "marked as done: " + Texts.oneLine(reason), reopening, steps));
    if (reopening) {
      resume(root, steps);
    }
  }

  Rerun plan(RerunRequest request) {
    Target target = target(request.runId(), request.step());
    FlowRun root = target.root();
    StepRow step = target.step();
    boolean whole = request.tasks().isEmpty();
    RerunChecks.requireRerunnable(request, root, step);
    Map<Long, String> jobs = new LinkedHashMap<>(Map.of(target.run(), target.job()));
    List<Long> replanned = new ArrayList<>();
    List<RepairStore.Named> renewed =
        new ArrayList<>(whole ? List.of() : named(target, request.tasks()));
    List<StepRow> steps = new ArrayList<>();
    Map<String, Boolean> followers = new LinkedHashMap<>();
    if (!whole && new RepairStore(sql).isSweep(target.run())) {
      throw new MusterException(
          "job "
              + Texts.quote(target.job())
              + " is a sweep, whose ranges split as it runs; rerun it whole");
    } else if (whole && step == null && root.isWorkflow()) {
      jobs.clear();
      root.graph().names().forEach(name -> followers.put(name, false));
    } else if (whole) {
      replanned.add(target.run());
    }
    if (step != null) {
      steps.add(step);
      followers.putAll(request.following() ? root.graph().followers(step.name()) : Map.of());
    }
    // What a task added runs again with it, so those names are followed too.
    Set<RepairStore.Named> redone = new HashSet<>();
    Map<String, Set<String>> names = new HashMap<>();
    names.put(target.job(), withAdded(renewed, request.tasks(), redone));
    followers.forEach(
        (name, byName) -> {
          StepRow later = root.step(name);
          boolean some = byName && !whole;
          Set<String> asked = new HashSet<>();
          root.graph()
              .namesakesOf(name)
              .forEach(earlier -> asked.addAll(names.getOrDefault(earlier, Set.of())));
          List<RepairStore.Named> namesakes =
              some ? new RepairStore(sql).find(later.runId(), asked) : List.of();
          if (!namesakes.isEmpty() && later.runStopped()) {
            throw RerunChecks.cutShort(later.runId(), name);
          }
          names.put(name, withAdded(namesakes, asked, redone));
          if (later.runId() != 0 && !(some && namesakes.isEmpty())) {
            jobs.put(later.runId(), name);
            steps.add(later);
            renewed.addAll(namesakes);
            replanned.addAll(some ? List.of() : List.of(later.runId()));
          }
        });
    if (step != null) {
      RerunChecks.requireNeeds(root, step, steps);
      RerunChecks.requireJobs(root, List.of(step.name()));
    }
    RerunChecks.requireJobs(root, followers.keySet());
    Map<String, Long> again = new LinkedHashMap<>();
    jobs.forEach(
        (run, job) ->
            again.put(
                job,
                replanned.contains(run)
                    ? root.isWorkflow()
                        ? root.step(job).succeededTasks()
                        : new ResultStore(sql).result(run).map(RunResult::succeededTasks).orElse(0L)
                    : redone.stream()
                        .filter(task -> task.runId() == run && task.state() == TaskState.SUCCEEDED)
                        .count()));
    return new Rerun(
        root, new RepairStore.Undoing(replanned, renewed, withHeldUp(root, steps)), again);
  }

  void rerun(RerunRequest request, Rerun rerun) {
    String detail =
        (request.tasks().isEmpty() ? "all of " : "tasks " + Wording.names(request.tasks()) + " of ")
            + Wording.names(List.copyOf(rerun.again().keySet()))
            + request.reason().map(why -> ": " + why).orElse("");
    FlowRun root = rerun.root();
    require(
        root,
        new RepairStore(history.aboutRun("reran", root.head().id(), detail))
            .undo(root, rerun.undoing()));
    resume(root, rerun.undoing().steps());
  }

  /** Puts the tasks and all that they added into {@code redone}, and joins their names to those. */
  private Set<String> withAdded(
      List<RepairStore.Named> tasks, Collection<String> names, Set<RepairStore.Named> redone) {
    List<RepairStore.Named> added =
        tasks.isEmpty() ? List.of() : new RepairStore(sql).addedBy(tasks);
    redone.addAll(tasks);
    redone.addAll(added);
    Set<String> all = new HashSet<>(names);
    added.forEach(task -> all.add(task.name()));
    return all;
  }

  /** The steps, and those after them that could not run in whole or in part. */
  private static List<StepRow> withHeldUp(FlowRun root, List<StepRow> steps) {
    Set<StepRow> all = new LinkedHashSet<>(steps);
    steps.stream()
        .flatMap(step -> root.graph().followers(step.name()).keySet().stream())
        .map(root::step)
        .filter(
            later ->
                later.taskState() == TaskState.FAILED
                    && later.cancelledTasks() > 0
                    && !later.runStopped())
        .forEach(all::add);
    // Every cancelled step is decided again, so its run must be ready to reopen.
    root.steps().values().stream()
        .filter(step -> step.taskState() == TaskState.CANCELLED && !step.runSucceeded())
        .forEach(all::add);
    return List.copyOf(all);
  }

  private void resume(FlowRun root, List<StepRow> steps) {
    RepairStore store = new RepairStore(history.ofRest(root.head().id()));
    require(root, store.reset(root, steps, false) && store.reopen(root, null));
  }

  private Target target(long run, Optional<String> step) {
    if (QueueIds.isQueue(run)) {
      throw new MusterException(
          "run "
              + run
              + " is a queue's, which never ends; retry or discard its failed tasks, or enqueue new ones");
    }
    FlowRun asked = read(run);
    FlowRun root = asked.head().workflowId() == 0 ? asked : read(asked.head().workflowId());
    if (!root.head().state().isOver()) {
      throw new MusterException(
          "run %s of job %s is in state %s; wait until it is over, or cancel it"
              .formatted(
                  root.head().id(),
                  Texts.quote(root.head().job()),
                  Columns.word(root.head().state())));
    }
    Optional<String> name =
        step.or(
            () -> Optional.of(asked.head().job()).filter(job -> asked.head().workflowId() != 0));
    if (name.isPresent() && !root.steps().containsKey(name.get())) {
      throw new MusterException(
          "run %s has no step %s; %s"
              .formatted(
                  root.head().id(),
                  Texts.quote(name.get()),
                  root.isWorkflow()
                      ? "its steps are " + Wording.names(root.graph().names())
                      : "it is not a workflow's, so name none"));
    }
    return new Target(root, name.map(root::step).orElse(null));
  }

  private List<RepairStore.Named> named(Target target, List<String> names) {
    List<RepairStore.Named> found = new RepairStore(sql).find(target.run(), names);
    Set<String> lacking = new LinkedHashSet<>(names);
    found.forEach(task -> lacking.remove(task.name()));
    if (lacking.contains("(finish)")) {
      throw new MusterException(
          "task '(finish)' stands for onFinish, which runs whenever its run ends, and cannot be marked or rerun alone; if it failed, retry run "
              + target.root().head().id());
    }
    if (target.step() == null && target.root().isWorkflow()) {
      throw new MusterException(
          "run %s is a workflow's, whose tasks are in its steps; name one of %s, or its run"
              .formatted(target.run(), Wording.names(target.root().graph().names())));
    }
    if (!lacking.isEmpty()) {
      throw new MusterException(
          "run %s of job %s has no task %s; list its tasks for their names"
              .formatted(
                  target.run(), Texts.quote(target.job()), Wording.names(List.copyOf(lacking))));
    }
    return found;
  }

  private static void require(FlowRun root, boolean unchanged) {
    if (!unchanged) {
      throw new MusterException(
          "run " + root.head().id() + " was reopened or pruned meanwhile; look at it again");
    }
  }
}
