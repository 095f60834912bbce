package dev.muster.admin;

import dev.muster.internal.text.Checks;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A page of one run's tasks, in queue order. Immutable: each setting returns a copy. */
public final class TaskQuery {
  private long runId;
  private @Nullable TaskState state;
  private String nameContains = "";
  private @Nullable String table;
  private OptionalLong failedLike = OptionalLong.empty();
  private long after;
  private int limit = 100;

  private TaskQuery() {}

  /** The first page of the run's tasks. */
  public static TaskQuery ofRun(long runId) {
    return new TaskQuery().with(copy -> copy.runId = runId);
  }

  /** The run's id. */
  public long runId() {
    return runId;
  }

  /** Only tasks in this state. */
  public TaskQuery state(TaskState only) {
    return with(copy -> copy.state = Checks.given("state", only));
  }

  /** The state; empty for all. */
  public Optional<TaskState> state() {
    return Optional.ofNullable(state);
  }

  /** Only those whose name holds this text, in any case. */
  public TaskQuery nameContains(String text) {
    return with(copy -> copy.nameContains = Checks.text("name filter", text).strip());
  }

  /** The text that names must hold; empty for any name. */
  public String nameContains() {
    return nameContains;
  }

  /** Only the tasks of this table, named as {@link TableProgress#table} names it. */
  public TaskQuery table(String name) {
    return with(copy -> copy.table = Checks.text("table", name));
  }

  /** The table; empty for all. */
  public Optional<String> table() {
    return Optional.ofNullable(table);
  }

  /** Only the tasks of the {@link FailureGroup} that this task is in. */
  public TaskQuery failedLike(long taskId) {
    return with(copy -> copy.failedLike = OptionalLong.of(taskId));
  }

  /** The task whose error they share; empty for all. */
  public OptionalLong failedLike() {
    return failedLike;
  }

  /** The next page: pass the last id of this one. */
  public TaskQuery after(long taskId) {
    return with(copy -> copy.after = taskId);
  }

  /** The id that all tasks on the page are above. */
  public long after() {
    return after;
  }

  /** The page size, from 1 to 10,000. The default is 100. */
  public TaskQuery limit(int size) {
    return with(copy -> copy.limit = Checks.between("limit", size, 1, 10_000));
  }

  /** The page size. */
  public int limit() {
    return limit;
  }

  private TaskQuery with(Consumer<TaskQuery> change) {
    TaskQuery copy = new TaskQuery();
    copy.runId = runId;
    copy.state = state;
    copy.nameContains = nameContains;
    copy.table = table;
    copy.failedLike = failedLike;
    copy.after = after;
    copy.limit = limit;
    change.accept(copy);
    return copy;
  }
}
