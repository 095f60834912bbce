package dev.muster.internal.cli.doctor;

import dev.muster.admin.JobInfo;
import dev.muster.admin.JobQuery;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.store.cluster.CalendarStore;
import java.util.ArrayList;
import java.util.List;

/** The doctor's check for calendars that run out, and schedules that cannot fire. */
final class CalendarCheck {
  private static final String CHECK = "calendars";

  private CalendarCheck() {}

  static List<Finding> findings(Session session) {
    List<Finding> findings = new ArrayList<>();
    for (String scheduler : session.schedulers().all()) {
      for (JobInfo job : Session.jobs(session.feature().admin(scheduler), JobQuery.all())) {
        job.scheduleProblem()
            .ifPresent(
                problem ->
                    findings.add(
                        Finding.problem(
                            CHECK,
                            "Job %s of %s cannot fire. %s"
                                .formatted(job.name(), scheduler, problem),
                            "store the calendar with 'muster calendar', or change the schedule with 'muster schedule'.")));
      }
      for (String warning :
          new CalendarStore(session.sql().forScheduler(scheduler)).warnings(session.now())) {
        findings.add(
            Finding.warning(
                CHECK,
                warning,
                "use 'muster calendar NAME --import FILE --scheduler " + scheduler + "'."));
      }
    }
    return Finding.orOk(findings, CHECK, "No calendar is missing or running out.");
  }
}
