package dev.muster.internal.cli.command;

import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Wording;
import dev.muster.job.CronDialect;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "cron", description = "Explain a cron expression, and list its next firings.")
public final class CronCommand extends BaseCommand {
  private static final DateTimeFormatter FIRING =
      DateTimeFormatter.ofPattern("EEE uuuu-MM-dd HH:mm:ss xxx", Locale.ENGLISH);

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

  @Override
  Exit run() {
    Checks.between("--count", count, 1, 10_000);
    String text = TypedValues.bare(expression);
    Schedule schedule =
        dialect == null ? Schedule.cron(text, zone) : Schedule.cron(text, zone, dialect);
    Instant start = after == null ? Instant.now() : TypedValues.instant(after, zone);
    List<Instant> firings =
        Stream.iterate(
                schedule.next(start), Optional::isPresent, last -> last.flatMap(schedule::next))
            .limit(count)
            .map(Optional::orElseThrow)
            .toList();
    return show(
        JsonShapes.object()
            .put("schedule", schedule.toString())
            .put("description", schedule.describe())
            .put("zone", zone.getId())
            .set("next", JsonShapes.strings(firings)),
        () -> print(schedule, firings, start));
  }

  private void print(Schedule schedule, List<Instant> firings, Instant start) {
    Terminal.print(schedule.describe());
    Grid grid = new Grid("", "");
    for (Instant at : firings) {
      grid.row(FIRING.format(at.atZone(zone)), after == null ? Wording.relative(at, start) : "");
    }
    grid.printSection();
    if (firings.size() < count) {
      Terminal.print("It does not fire after that.");
    }
  }
}
