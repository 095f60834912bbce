package dev.muster.job;

import dev.muster.internal.catalog.FixedTasks;
import java.util.List;

/** What {@link TaskSource#of} returns. */
record ListedTasks(List<TaskSpec> tasks) implements TaskSource, FixedTasks {
  @Override
  public void plan(TaskPlan plan) {
    tasks.forEach(plan::add);
  }

  @Override
  public List<String> names() {
    return tasks.stream().map(TaskSpec::name).toList();
  }
}
