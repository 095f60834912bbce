package dev.muster.internal.cli.command;

import dev.muster.internal.cli.output.Terminal;
import dev.muster.job.MusterException;
import picocli.CommandLine.Option;

/** Asks before work is run that cannot be taken back. */
final class ConsentOptions {
  @Option(
      names = {"-y", "--yes"},
      order = 700,
      description = "Go ahead without asking. Needed without a terminal.")
  boolean yes;

  @Option(names = "--dry-run", order = 701, description = "Show what would run, and run nothing.")
  boolean dryRun;

  /** Shows people the preview. False for a dry run; a refusal is thrown. */
  boolean given(BaseCommand command, Runnable preview, String question) {
    if (yes && dryRun) {
      throw new IllegalArgumentException("give --yes or --dry-run, not both");
    }
    if (!command.json) {
      preview.run();
    }
    if (!dryRun && !yes && (command.json || !Terminal.confirms(question))) {
      throw new MusterException("nothing was run; to go ahead, repeat the command with --yes");
    }
    return !dryRun;
  }
}
