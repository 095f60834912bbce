package dev.muster.admin;

import dev.muster.internal.text.Checks;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Which work of a finished run to apply again. Immutable: each setter returns a copy. */
public final class RerunRequest {
  private static final int MAX_TASKS = 10_000;

  private final long runId;
  private final @Nullable String step;
  private final List<String> tasks;
  private final boolean following;
  private final @Nullable String reason;

  private RerunRequest(
      long runId,
      @Nullable String step,
      List<String> tasks,
      boolean following,
      @Nullable String reason) {
    this.runId = runId;
    this.step = step;
    this.tasks = tasks;
    this.following = following;
    this.reason = reason;
  }

  /** The whole run, planned afresh. It may be a plain job's, a workflow's or a step's. */
  public static RerunRequest of(long runId) {
    return new RerunRequest(runId, null, List.of(), false, null);
  }

  /** The run's id. */
  public long runId() {
    return runId;
  }

  /** Only this step of the workflow. */
  public RerunRequest step(String name) {
    return new RerunRequest(runId, Checks.name("step name", name), tasks, following, reason);
  }

  /** The step. */
  public Optional<String> step() {
    return Optional.ofNullable(step);
  }

  /** Only the tasks with these names, 1 to 10,000, each from its beginning. */
  public RerunRequest tasks(Collection<String> names) {
    Checks.between(
        "the number of task names", Checks.given("task names", names).size(), 1, MAX_TASKS);
    List<String> checked =
        names.stream()
            .map(name -> Checks.exactName("task name", name, Checks.MAX_TASK_NAME))
            .distinct()
            .toList();
    return new RerunRequest(runId, step, checked, following, reason);
  }

  /** The tasks' names; empty for all. */
  public List<String> tasks() {
    return tasks;
  }

  /**
   * Also applies again what follows from it: the same tasks of the steps that need {@code each},
   * and the whole of any other. What has never run follows in any case.
   */
  public RerunRequest following(boolean too) {
    return new RerunRequest(runId, step, tasks, too, reason);
  }

  /** Whether what follows is applied again. */
  public boolean following() {
    return following;
  }

  /** Why, in up to 1,000 characters, for the history. */
  public RerunRequest reason(String why) {
    return new RerunRequest(
        runId, step, tasks, following, Checks.exactName("reason", why, Checks.MAX_REASON));
  }

  /** The reason. */
  public Optional<String> reason() {
    return Optional.ofNullable(reason);
  }
}
