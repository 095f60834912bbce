package dev.muster.internal.cli.doctor;

import dev.muster.internal.admin.DoctorView;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.run.RewindStore;
import dev.muster.internal.text.Wording;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** The doctor's check for schedules that a jump of the database's clock has silenced. */
final class ScheduleCheck {
  private static final String CHECK = "schedules";

  private ScheduleCheck() {}

  static List<Finding> findings(Sql sql) {
    List<Finding> findings =
        new DoctorView(sql).schedulesAhead().stream().map(ScheduleCheck::finding).toList();
    return Finding.orOk(findings, CHECK, "No schedule is ahead of the database's clock.");
  }

  private static Finding finding(DoctorView.Ahead ahead) {
    String message =
        "Job %s of %s has a record dated %s, which is %s ahead of the database's clock. It may not fire until then."
            .formatted(
                ahead.job(),
                ahead.scheduler(),
                ahead.at().truncatedTo(ChronoUnit.SECONDS),
                Wording.duration(ahead.lead()));
    return ahead.lead().compareTo(RewindStore.SMALL_STEP) <= 0
        ? Finding.warning(
            CHECK, message, "check the server's clock. If it is right, wait: no firing runs twice.")
        : Finding.problem(
            CHECK,
            message,
            "check the clocks of the server and of the leader. Once both are right, a leader of release 0.2 or later mends this within a minute.");
  }
}
