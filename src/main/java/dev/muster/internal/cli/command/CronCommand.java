package dev.muster.internal.cli.command;

import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.FiringList;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cron.ScheduleText;
import dev.muster.internal.text.Checks;
import dev.muster.job.CronDialect;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "cron", description = "Explain a cron expression, and list its next firings.")
public final class CronCommand extends BaseCommand {
  @Parameters(paramLabel = "EXPR", description = "In quotes, such as '0 3 * * MON-FRI'.")
  String expression = "";

  @Option(
      names = {"-z", "--zone"},
      paramLabel = "ZONE",
      description = "Such as Europe/Berlin. Default: this machine's.")
  ZoneId zone = ZoneId.systemDefault();

  @Option(
      names = "--dialect",
      paramLabel = "NAME",
      description = "unix, spring or quartz. Default: told from its form.")
  @Nullable CronDialect dialect;

  @Option(
      names = "--after",
      paramLabel = "TIME",
      description = "List firings after this, such as '2030-01-31 22:00'. Default: now.")
  @Nullable String after;

  @Option(
      names = {"-n", "--count"},
      paramLabel = "N",
      description = "How many firings, up to 10000. Default: 5.")
  int count = 5;

  @Option(
      names = "--for",
      paramLabel = "NAME",
      description = "The job or key that picks the values of H.")
  @Nullable String name;

  @Override
  Exit run() {
    Checks.between("--count", count, 1, 10_000);
    String text = TypedValues.bare(expression);
    Schedule read =
        dialect == null ? Schedule.read(text, zone) : Schedule.cron(text, zone, dialect);
    if (read.calendar().isPresent()) {
      throw new IllegalArgumentException(
          "calendars are in the database; try this with 'muster schedule JOB EXPR --dry-run'");
    }
    if (name == null && ScheduleText.parse(read.toString()).hashed()) {
      Terminal.note(
          "H depends on the job's name or the key. To see its true firings, give that with --for.");
    }
    Schedule schedule = name == null ? read : read.hashedBy(name);
    Instant start = after == null ? Instant.now() : TypedValues.instant(after, zone);
    FiringList firings = new FiringList(schedule, zone, start, count);
    return show(firings.json(), () -> firings.print(after == null));
  }
}
