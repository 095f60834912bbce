package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.JobInfo;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.FiringList;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.sweep.SweepLedger;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "schedule",
    description =
        "Show a job's schedule, override it, or reset it to the code's. With --key, show or edit the schedule of a queue's key.",
    footer = {
      "",
      "After the expression, each behind a semicolon:",
      "  from 2030-01-01 09:00     until 2030-12-31     jitter 10m",
      "  calendar NAME skip        calendar NAME next   calendar NAME previous",
      "  calendar NAME working day 3"
    })
public final class ScheduleCommand extends ClusterCommand {
  static final int SHOWN = 5;

  @Parameters(index = "0", paramLabel = "JOB", description = "The job's name.")
  String job = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "EXPR",
      description = "The new schedule, in quotes, such as '0 4 * * *' or '@every 5m'.")
  @Nullable String expression;

  @Option(
      names = {"-z", "--zone"},
      paramLabel = "ZONE",
      description = "Default: the present schedule's, or else this machine's.")
  @Nullable ZoneId zone;

  @Option(names = "--reset", description = "Go back to the code's schedule.")
  boolean reset;

  @Mixin KeyScheduleOptions keyed = new KeyScheduleOptions();

  @Mixin SaveOptions saving = new SaveOptions();

  @Override
  Exit run(Session session) {
    if (reset && expression != null) {
      throw new IllegalArgumentException("give a schedule or --reset, not both");
    }
    if (zone != null && expression == null) {
      throw new IllegalArgumentException("--zone is for a new schedule; give its expression too");
    }
    keyed.check(this);
    Admin admin = withJob(session, job);
    if (keyed.key != null) {
      return keyed.run(this, admin, keyed.key, session.now());
    }
    if (expression != null && SweepLedger.isRecorded(session, admin, job)) {
      throw new MusterException(
          "job "
              + Texts.quote(job)
              + " belongs to 'muster sweep', and runs only with that command");
    }
    JobInfo info =
        admin
            .findJob(job)
            .orElseThrow(() -> new MusterException("job " + Texts.quote(job) + " was removed"));
    ZoneId place =
        zone != null
            ? zone
            : info.schedule().flatMap(Schedule::zone).orElse(ZoneId.systemDefault());
    Instant now = session.now();
    ObjectNode shape =
        JsonShapes.object().put("scheduler", admin.scheduler()).put("job", info.name());
    if (expression == null && !reset) {
      Optional<FiringList> firings =
          info.schedule()
              .filter(any -> info.scheduleProblem().isEmpty())
              .map(schedule -> new FiringList(schedule, place, now, SHOWN));
      ObjectNode whole = JsonShapes.job(admin.scheduler(), info);
      firings.ifPresent(list -> whole.setAll(list.json()));
      return show(whole, () -> print(info, firings, now));
    }
    if (expression == null) {
      Optional<FiringList> firings =
          info.codeSchedule()
              .filter(
                  code ->
                      code.calendar().stream()
                          .allMatch(name -> admin.findCalendar(name).isPresent()))
              .map(code -> new FiringList(code, place, now, SHOWN));
      firings.ifPresent(list -> shape.setAll(list.json()));
      return saving.offer(
          this,
          shape,
          () ->
              firings.ifPresentOrElse(
                  list -> list.print(true), () -> Terminal.print(words(info.codeSchedule()))),
          () -> admin.resetSchedule(job));
    }
    Schedule schedule =
        admin.previewSchedule(job, Schedule.read(TypedValues.bare(expression), place));
    FiringList firings = new FiringList(schedule, place, now, SHOWN);
    shape.setAll(firings.json());
    schedule
        .calendar()
        .flatMap(admin::findCalendar)
        .flatMap(calendar -> calendar.warning(now))
        .ifPresent(Terminal::note);
    return saving.offer(
        this, shape, () -> firings.print(true), () -> admin.overrideSchedule(job, schedule));
  }

  private static void print(JobInfo job, Optional<FiringList> firings, Instant now) {
    firings.ifPresentOrElse(list -> list.print(true), () -> Terminal.print(words(job.schedule())));
    job.scheduleProblem().ifPresent(problem -> Terminal.print("It cannot fire. " + problem));
    if (job.paused()) {
      Terminal.print("The job is paused.");
    }
    job.overriddenAt()
        .ifPresent(
            at ->
                Terminal.print(
                    "Overridden "
                        + Wording.relative(at, now)
                        + ". The code says: "
                        + words(job.codeSchedule())));
  }

  private static String words(Optional<Schedule> schedule) {
    return schedule.map(Schedule::describe).orElse("No schedule");
  }
}
