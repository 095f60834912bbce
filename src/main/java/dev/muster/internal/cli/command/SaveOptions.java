package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.job.MusterException;
import picocli.CommandLine.Option;

/** Shows a change, and saves it only when told to. */
final class SaveOptions {
  @Option(
      names = {"-y", "--yes"},
      order = 700,
      description = "Save without asking. Needed without a terminal.")
  boolean yes;

  @Option(names = "--dry-run", order = 701, description = "Show the change, and save nothing.")
  boolean dryRun;

  Exit offer(BaseCommand command, ObjectNode forScripts, Runnable forPeople, Runnable save) {
    if (yes && dryRun) {
      throw new IllegalArgumentException("give --yes or --dry-run, not both");
    }
    if (!command.json) {
      forPeople.run();
    }
    if (!dryRun) {
      if (!yes && (command.json || !Terminal.confirms("Save?"))) {
        throw new MusterException("nothing was saved; to save it, repeat the command with --yes");
      }
      save.run();
    }
    return command.show(forScripts.put("saved", !dryRun), dryRun ? "Nothing was saved." : "Saved.");
  }
}
