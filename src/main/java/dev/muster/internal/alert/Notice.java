package dev.muster.internal.alert;

import dev.muster.admin.JobProblem;
import java.util.List;
import java.util.OptionalLong;

/**
 * A problem in the form that is stored.
 *
 * @param run 0 for none
 */
record Notice(Kind kind, String job, long run, String text) implements JobProblem {
  static Notice of(JobProblem problem) {
    return new Notice(problem.kind(), problem.job(), problem.runId().orElse(0), problem.text());
  }

  @Override
  public OptionalLong runId() {
    return run == 0 ? OptionalLong.empty() : OptionalLong.of(run);
  }

  List<Object> key() {
    return List.of(kind, job);
  }
}
