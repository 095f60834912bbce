package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.admin.JobInfo;
import dev.muster.admin.JobQuery;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "jobs", description = "List the jobs, with their schedules and last runs.")
public final class JobsCommand extends ClusterCommand {

  @Parameters(arity = "0..1", paramLabel = "TEXT", description = "Only jobs whose name holds this.")
  String text = "";

  @Option(names = "--failed", description = "Only jobs whose last run failed.")
  boolean failed;

  @Option(names = "--paused", description = "Only paused jobs.")
  boolean paused;

  private record Listed(String scheduler, JobInfo job) {}

  @Override
  Exit run(Session session) {
    List<Admin> admins = all(session);
    List<Listed> jobs = new ArrayList<>();
    for (Admin admin : admins) {
      Session.jobs(admin, JobQuery.all().nameContains(text).failedOnly(failed).pausedOnly(paused))
          .forEach(job -> jobs.add(new Listed(admin.scheduler(), job)));
    }
    return show(
        JsonShapes.array(jobs, listed -> JsonShapes.job(listed.scheduler(), listed.job())),
        () -> print(jobs, admins.size() > 1, session.now()));
  }

  private void print(List<Listed> jobs, boolean several, Instant now) {
    Grid grid =
        new Grid("SCHEDULER", "JOB", "NODES>", "LAST RUN", "LAST SUCCESS", "NEXT", "SCHEDULE");
    for (Listed listed : jobs) {
      JobInfo job = listed.job();
      grid.row(
          several ? listed.scheduler() : "",
          job.name(),
          job.liveNodes(),
          job.recentRuns().isEmpty() ? "-" : Span.state(job.recentRuns().get(0)),
          job.lastSuccess().map(time -> Wording.relative(time, now)).orElse("never"),
          job.paused()
              ? Span.state("paused")
              : job.nextFiring().map(time -> Wording.relative(time, now)).orElse("-"),
          schedule(job));
    }
    if (jobs.isEmpty()) {
      Terminal.print(
          failed || paused
              ? "No job matches."
              : text.isEmpty()
                  ? "No jobs. One appears here once a node that has it joins."
                  : "No job's name holds " + Texts.quote(text) + ".");
    } else {
      grid.print();
    }
  }

  private static String schedule(JobInfo job) {
    return job.schedule().map(Schedule::describe).orElse(job.isQueue() ? "a queue" : "-")
        + job.overriddenAt()
            .map(
                at ->
                    " [overridden; the code says: "
                        + job.codeSchedule().map(Schedule::describe).orElse("no schedule")
                        + "]")
            .orElse("")
        + job.scheduleProblem().map(problem -> " [cannot fire: " + problem + "]").orElse("");
  }
}
