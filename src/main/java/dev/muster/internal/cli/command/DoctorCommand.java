package dev.muster.internal.cli.command;

import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.doctor.Checkup;
import dev.muster.internal.cli.doctor.Finding;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "doctor", description = "Check the database and the cluster, and say what to fix.")
public final class DoctorCommand extends DatabaseCommand {
  private static final int TEXT_WIDTH = 56;

  @Option(
      names = "--long-transaction",
      paramLabel = "DURATION",
      description = "The age from which a transaction is reported. Default: 5m.")
  Duration longTransaction = Duration.ofMinutes(5);

  @Option(names = "--strict", description = "Exit with 1 on a warning too.")
  boolean strict;

  @Override
  Exit run() {
    List<Finding> findings;
    try (Session session = connect()) {
      findings = new Checkup(session, longTransaction).findings();
    }
    List<Finding.Level> levels = findings.stream().map(Finding::level).toList();
    int problems = Collections.frequency(levels, Finding.Level.PROBLEM);
    int warnings = Collections.frequency(levels, Finding.Level.WARNING);
    String counts = Wording.count(problems, "problem") + ", " + Wording.count(warnings, "warning");
    show(
        JsonShapes.object()
            .put("problems", problems)
            .put("warnings", warnings)
            .set("findings", JsonShapes.array(findings, Finding::json)),
        () -> print(findings, problems + warnings == 0 ? "All is well." : counts + "."));
    return problems > 0 || (strict && warnings > 0) ? Exit.FAILED : Exit.DONE;
  }

  private static void print(List<Finding> findings, String summary) {
    Grid grid = new Grid("", "", "");
    for (Finding finding : findings) {
      List<String> lines = wrap(finding.message());
      if (!finding.fix().isEmpty()) {
        lines.addAll(wrap("Fix: " + finding.fix()));
      }
      // A command stays on one line, to be copied.
      finding.commands().forEach(command -> lines.add("  " + command));
      grid.row(Span.state(Wording.word(finding.level())), finding.check(), lines.get(0));
      lines.stream().skip(1).forEach(line -> grid.row("", "", line));
    }
    grid.print();
    Terminal.print("");
    Terminal.print(summary);
  }

  private static List<String> wrap(String text) {
    return Pattern.compile("\\S.{0," + (TEXT_WIDTH - 1) + "}(?= |$)|\\S+")
        .matcher(Texts.oneLine(text))
        .results()
        .map(line -> line.group())
        .collect(Collectors.toCollection(ArrayList::new));
  }
}
