package dev.muster.job;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Lists a run's tasks. It is called on one node for each run, and again if that node is lost. */
@FunctionalInterface
public interface TaskSource {
  /** Adds the run's tasks to the plan. */
  void plan(TaskPlan plan) throws Exception;

  /** The databases that this source's tasks name, if they name any. */
  default Optional<Databases> databases() {
    return Optional.empty();
  }

  /** The same tasks for every run. */
  static TaskSource of(String... names) {
    return of(Arrays.asList(Checks.given("task names", names)));
  }

  /** The same tasks for every run. */
  static TaskSource of(Collection<String> names) {
    Set<String> seen = new HashSet<>();
    List<TaskSpec> tasks = new ArrayList<>();
    for (String name : Checks.given("task names", names)) {
      tasks.add(TaskSpec.named(name));
      if (!seen.add(name)) {
        throw new IllegalArgumentException(
            "task name " + Texts.quote(name) + " is given twice; give each task its own name");
      }
    }
    return new ListedTasks(tasks);
  }
}
