package dev.muster.alert;

import dev.muster.admin.JobProblem;
import java.time.Instant;
import java.util.List;

/** What one check found to have changed, for all jobs together. Not for users to implement. */
public interface Alert {
  /** The scheduler's name. */
  String scheduler();

  /** When it was found. Delivery may come much later. */
  Instant at();

  /** The problems that have begun. */
  List<JobProblem> raised();

  /** The problems that are over, each as it was raised. */
  List<JobProblem> recovered();

  /** All of it as a few lines of plain text, with up to 20 problems of each list. */
  String text();
}
