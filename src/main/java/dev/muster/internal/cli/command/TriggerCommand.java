package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.admin.JobInfo;
import dev.muster.admin.TriggerRequest;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.Run;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "trigger", description = "Start a run of a job.")
public final class TriggerCommand extends ClusterCommand {
  @Parameters(paramLabel = "JOB", description = "The job's name.")
  String job = "";

  @Option(
      names = {"-p", "--param"},
      paramLabel = "NAME=VALUE",
      description = "A parameter of the run. Repeat for more.")
  List<String> parameters = new ArrayList<>();

  @Option(
      names = "--at",
      paramLabel = "TIME",
      description =
          "Start no earlier than this, such as '2030-01-31 22:00' (local) or 2030-01-31T22:00Z.")
  @Nullable String at;

  @Option(
      names = "--key",
      paramLabel = "KEY",
      description = "Triggers with the same key share one run.")
  @Nullable String key;

  @Mixin WaitOptions waiting = new WaitOptions();

  @Override
  Exit run(Session session) {
    TriggerRequest request = TriggerRequest.of(job).parameters(TypedValues.parameters(parameters));
    if (at != null) {
      request = request.at(TypedValues.instant(at, ZoneId.systemDefault()));
    }
    if (key != null) {
      request = request.idempotencyKey(key);
    }
    Admin admin = withJob(session, job);
    if (admin.findJob(request.job()).filter(JobInfo::isCommandLineSweep).isPresent()) {
      throw new MusterException(
          "job "
              + Texts.quote(job)
              + " belongs to 'muster sweep'; repeat that command, with --again if it has finished");
    }
    Run run = admin.trigger(request);
    return waiting.follow(
        this, session, admin, run, "Triggered run " + run.id() + " of " + run.job() + ".");
  }
}
