package dev.muster.internal.admin;

import dev.muster.admin.StepInfo;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.WaitReason;
import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.flow.FlowRun;
import dev.muster.internal.store.flow.StepRow;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import org.jdbi.v3.core.mapper.Nested;

/** Reads a workflow's steps, and one name's tasks across them. */
record StepView(Sql sql) {
  private static final String COUNT =
      """
      SELECT r.id, c.* FROM unnest(:runs) r (id), LATERAL (
        SELECT count(*) AS total, 0 AS running, count(*) FILTER (WHERE state = 'succeeded') AS succeeded,
               count(*) FILTER (WHERE state = 'failed') AS failed, count(*) FILTER (WHERE state = 'cancelled') AS cancelled
        FROM muster_tasks WHERE run_id = r.id AND (kind = 'work' OR state = 'failed')) c""";

  private static final String NAMED =
      """
      SELECT s.job, s.id AS run_id, t.id AS task_id FROM muster_runs s, LATERAL (
        SELECT max(id + 0) AS id FROM muster_tasks
        WHERE run_id + 0 = s.id AND name COLLATE "C" = :name AND linked IS NOT NULL AND kind = 'work') t
      WHERE s.workflow_id = :run AND s.scheduler = :scheduler AND s.planned AND t.id IS NOT NULL""";

  private record Counted(long id, @Nested Tally.Counts tasks) {}

  private record Namesake(String job, long runId, long taskId) {}

  private record Shown(
      String name,
      Map<String, String> needs,
      State state,
      OptionalLong runId,
      long totalTasks,
      long succeededTasks,
      long failedTasks,
      long cancelledTasks,
      Duration duration,
      boolean critical,
      Optional<String> note)
      implements StepInfo {}

  List<StepInfo> steps(FlowRun run) {
    List<Long> open =
        run.steps().values().stream().filter(StepRow::isRunning).map(StepRow::runId).toList();
    Map<Long, Standing> standings = new WaitView(sql).of(open);
    Map<Long, Tally.Counts> counts = new HashMap<>();
    if (!open.isEmpty()) {
      sql.statement(ViewPlans.BY_INDEX, COUNT)
          .bind("runs", Columns.longs(open, id -> id))
          .write(Rows.<Counted>of(Counted.class))
          .forEach(row -> counts.put(row.id(), row.tasks()));
    }
    Set<String> critical = critical(run);
    List<StepInfo> steps = new ArrayList<>();
    for (StepRow step : run.steps().values()) {
      long ended = step.succeededTasks() + step.failedTasks() + step.cancelledTasks();
      Tally.Counts tasks =
          counts.getOrDefault(
              step.runId(),
              new Tally.Counts(
                  ended, 0, step.succeededTasks(), step.failedTasks(), step.cancelledTasks()));
      Map<String, String> needs = new LinkedHashMap<>();
      run.graph()
          .needs(step.name())
          .forEach(
              need -> needs.merge(need.step(), Wording.word(need.kind()), (a, b) -> a + "+" + b));
      steps.add(
          new Shown(
              step.name(),
              Collections.unmodifiableMap(needs),
              step.state(),
              step.runId() == 0 ? OptionalLong.empty() : OptionalLong.of(step.runId()),
              tasks.total(),
              tasks.succeeded(),
              tasks.failed(),
              tasks.cancelled(),
              hasRun(step)
                  ? Duration.between(step.startedAt().orElseThrow(), end(run, step))
                  : Duration.ZERO,
              critical.contains(step.name()),
              step.isRunning()
                  ? Optional.ofNullable(standings.get(step.runId()))
                      .flatMap(Standing::ofRun)
                      .map(WaitReason::text)
                  : note(run, step)));
    }
    return steps;
  }

  Map<String, TaskInfo> follow(FlowRun run, String name) {
    Map<String, Namesake> found = new HashMap<>();
    sql.statement(NAMED)
        .bind("run", run.head().id())
        .bind("name", name)
        .readByIndex(Rows.<Namesake>of(Namesake.class))
        .forEach(row -> found.put(row.job(), row));
    Map<String, TaskInfo> tasks = new LinkedHashMap<>();
    for (String step : run.graph().names()) {
      Optional.ofNullable(found.get(step))
          .flatMap(row -> new TaskView(sql).find(row.runId(), row.taskId()))
          .ifPresent(task -> tasks.put(step, task));
    }
    return tasks;
  }

  private static Optional<String> note(FlowRun run, StepRow step) {
    if (step.state() != StepInfo.State.WAITING) {
      return step.error();
    }
    List<String> unmet =
        run.graph().needs(step.name()).stream()
            .map(StepGraph.Edge::step)
            .distinct()
            .filter(
                name ->
                    run.step(name).isRunning() || run.step(name).state() == StepInfo.State.WAITING)
            .toList();
    return step.oldNode()
        ? Optional.of(
            "a node of 0.1.0 has a job of this name, so the step waits until that node has gone")
        : run.head().paused()
            ? Optional.of("the workflow is paused")
            : unmet.isEmpty()
                ? Optional.empty()
                : Optional.of("it waits for " + Wording.names(unmet));
  }

  /** From the step that ended last, back through the need of each that ended last. */
  private static Set<String> critical(FlowRun run) {
    Set<String> path = new HashSet<>();
    List<String> among = run.graph().names();
    while (true) {
      Optional<StepRow> last =
          among.stream()
              .flatMap(name -> Stream.ofNullable(run.steps().get(name)))
              .filter(StepView::hasRun)
              .max(
                  Comparator.<StepRow, Instant>comparing(step -> end(run, step))
                      .thenComparingLong(StepRow::taskId));
      if (last.isEmpty()) {
        return path;
      }
      path.add(last.get().name());
      among = run.graph().needs(last.get().name()).stream().map(StepGraph.Edge::step).toList();
    }
  }

  private static boolean hasRun(StepRow step) {
    return step.startedAt().isPresent()
        && (step.current()
            || step.state() == StepInfo.State.SUCCEEDED
            || step.state() == StepInfo.State.FAILED);
  }

  private static Instant end(FlowRun run, StepRow step) {
    return step.finishedAt().orElse(run.head().now());
  }
}
