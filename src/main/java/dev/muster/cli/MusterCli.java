package dev.muster.cli;

import dev.muster.internal.cli.command.ArchiveCommand;
import dev.muster.internal.cli.command.BackfillCommand;
import dev.muster.internal.cli.command.CalendarCommand;
import dev.muster.internal.cli.command.CalendarsCommand;
import dev.muster.internal.cli.command.CheckCommand;
import dev.muster.internal.cli.command.ControlCommands;
import dev.muster.internal.cli.command.CronCommand;
import dev.muster.internal.cli.command.DashboardCommand;
import dev.muster.internal.cli.command.DatabaseCommand;
import dev.muster.internal.cli.command.DoctorCommand;
import dev.muster.internal.cli.command.EachCommand;
import dev.muster.internal.cli.command.EnqueueCommand;
import dev.muster.internal.cli.command.ErrorReport;
import dev.muster.internal.cli.command.FollowCommand;
import dev.muster.internal.cli.command.HistoryCommand;
import dev.muster.internal.cli.command.JobsCommand;
import dev.muster.internal.cli.command.LogCommand;
import dev.muster.internal.cli.command.LogLines;
import dev.muster.internal.cli.command.MigrateCommand;
import dev.muster.internal.cli.command.PurgeCommand;
import dev.muster.internal.cli.command.QueuesCommand;
import dev.muster.internal.cli.command.RepairCommands;
import dev.muster.internal.cli.command.RunsCommand;
import dev.muster.internal.cli.command.ScheduleCommand;
import dev.muster.internal.cli.command.SchedulesCommand;
import dev.muster.internal.cli.command.StatusCommand;
import dev.muster.internal.cli.command.SteerCommand;
import dev.muster.internal.cli.command.SweepCommand;
import dev.muster.internal.cli.command.TasksCommand;
import dev.muster.internal.cli.command.TriggerCommand;
import dev.muster.internal.cli.command.VerifyCommand;
import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/** The command line's entry point. */
@Command(
    name = "muster",
    description = "See what a Muster cluster is doing, steer it, and backfill tables.",
    synopsisSubcommandLabel = "COMMAND",
    commandListHeading = "%nCommands:%n",
    footer = {
      "",
      "Give the database with -d, --url, MUSTER_JDBC_URL, or PGHOST and its kin.",
      "Run 'muster COMMAND --help' for a command's options.",
      "",
      "Exit codes: 0 done, 1 a run failed, or check or doctor found a problem,",
      "2 wrong usage, 3 refused, 4 database out of reach, 5 timed out,",
      "70 a fault in Muster."
    },
    subcommands = {
      StatusCommand.class,
      CheckCommand.class,
      JobsCommand.class,
      RunsCommand.class,
      QueuesCommand.class,
      TasksCommand.class,
      FollowCommand.class,
      LogCommand.class,
      HistoryCommand.class,
      TriggerCommand.class,
      EnqueueCommand.class,
      ControlCommands.Pause.class,
      ControlCommands.Resume.class,
      ControlCommands.Cancel.class,
      ControlCommands.Retry.class,
      ControlCommands.Discard.class,
      RepairCommands.Rerun.class,
      RepairCommands.MarkDone.class,
      BackfillCommand.class,
      ControlCommands.Drain.class,
      ControlCommands.Remove.class,
      ScheduleCommand.class,
      SchedulesCommand.class,
      CalendarsCommand.class,
      CalendarCommand.class,
      SweepCommand.class,
      ArchiveCommand.class,
      PurgeCommand.class,
      EachCommand.class,
      VerifyCommand.class,
      SteerCommand.class,
      DashboardCommand.class,
      DoctorCommand.class,
      MigrateCommand.class,
      CronCommand.class
    })
public final class MusterCli {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      order = 999,
      description = "Show this help.")
  boolean help;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      order = 1000,
      description = "Show the version.")
  boolean version;

  private MusterCli() {}

  /** Runs one command, and ends the JVM with its exit code. */
  public static void main(String[] args) {
    List<String> arguments = Arrays.asList(args);
    boolean verbose = arguments.contains("--verbose") || arguments.contains("-v");
    LogLines.install(verbose);
    ErrorReport errors = new ErrorReport(verbose);
    int code;
    try {
      code = execute(args, errors);
    } catch (RuntimeException | Error e) {
      // Left to the JVM, this would exit with 1, which says that a run failed.
      code = errors.failure(e);
    }
    System.exit(code);
  }

  private static int execute(String[] args, ErrorReport errors) {
    CommandLine line =
        new CommandLine(new MusterCli())
            .setExpandAtFiles(false)
            .setSubcommandsCaseInsensitive(true)
            .setUsageHelpLongOptionsMaxWidth(26)
            .setExecutionStrategy(MusterCli::helpOrRun)
            .setParameterExceptionHandler((error, ignored) -> errors.usage(error))
            .setExecutionExceptionHandler((error, command, parsed) -> errors.failure(error));
    TypedValues.register(line);
    DatabaseCommand.addPortOption(line);
    String release = MusterCli.class.getPackage().getImplementationVersion();
    line.getCommandSpec().version("Muster " + Objects.requireNonNullElse(release, "(unpackaged)"));
    if (args.length == 0) {
      line.usage(line.getOut());
      return Exit.USAGE.code();
    }
    checkArguments(args);
    if (args[0].equals("help")) {
      return args.length > 1 ? line.execute(args[1], "--help") : line.execute("--help");
    }
    return line.execute(args);
  }

  /** To psql, -h names a host. Help, which exits with 0, would pass for the command's success. */
  private static int helpOrRun(ParseResult parsed) {
    List<CommandLine> commands = parsed.asCommandLineList();
    CommandLine last = commands.get(commands.size() - 1);
    Predicate<String> fits =
        word ->
            word.matches("-[hv]+|--help|--verbose|--json")
                || (!last.isUsageHelpRequested() && word.equals(last.getCommandName()));
    if (commands.stream().anyMatch(CommandLine::isUsageHelpRequested)
        && !parsed.originalArgs().stream()
            .dropWhile(w -> !w.matches("(?s)-v?h.*"))
            .allMatch(fits)) {
      throw new ParameterException(
          last, "-h shows help and takes no host; give the host with --host");
    }
    return new CommandLine.RunLast().execute(parsed);
  }

  private static void checkArguments(String[] args) {
    for (int i = 0; i < args.length; i++) {
      // The JVM puts this character for bytes it cannot decode. In SQL it would damage data.
      if (args[i].indexOf('\uFFFD') >= 0) {
        throw new IllegalArgumentException(
            "argument %s has characters that this locale cannot read; set LC_ALL=C.UTF-8, or put SQL in a file"
                .formatted(i + 1));
      }
      if (DatabaseUrl.looksLikeOne(args[i])
          && (i == 0 || !args[i - 1].matches(".*-url|-d|--dbname"))) {
        throw new IllegalArgumentException(
            "argument %s is a database URL; put --url before it".formatted(i + 1));
      }
    }
  }
}
