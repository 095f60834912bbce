package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.internal.cli.connect.FleetPool;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.sweep.RowChoice;
import dev.muster.internal.cli.sweep.TableChoice;
import dev.muster.internal.text.Wording;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "verify",
    description = {
      "Count the rows that still match, and exit with 1 if there are any.",
      "",
      "  muster verify -t orders --where 'cents IS NULL' && ./deploy",
      "",
      "It only reads, and needs no record of a sweep."
    })
public final class VerifyCommand extends DatabaseCommand {
  @Mixin TableChoice tables = new TableChoice();
  @Mixin RowChoice rows = new RowChoice();

  @Override
  Exit run() throws InterruptedException {
    tables.tables();
    rows.warnOfUnusedParameters("");
    try (Session session = connect();
        FleetPool fleet = new FleetPool(this::database, Session.SMALL_POOL)) {
      session.notes().forEach(Terminal::note);
      Map<String, Long> counts = rows.over(tables.databases(session, fleet), tables).remaining();
      long total = counts.values().stream().mapToLong(Long::longValue).sum();
      ObjectNode shape = JsonShapes.object().put("matching", total);
      counts.forEach(shape.putObject("tables")::put);
      show(shape, () -> print(counts, total));
      return total == 0 ? Exit.DONE : Exit.FAILED;
    }
  }

  private static void print(Map<String, Long> counts, long total) {
    String where = " in " + Wording.count(counts.size(), "table") + ".";
    Terminal.print(
        total == 0
            ? "No row matches" + where
            : "Still matching: " + Wording.count(total, "row") + where);
    Grid grid = new Grid("TABLE", "ROWS>");
    counts.entrySet().stream()
        .filter(table -> table.getValue() > 0)
        .forEach(table -> grid.row(table.getKey(), Wording.number(table.getValue())));
    grid.printSection();
  }
}
