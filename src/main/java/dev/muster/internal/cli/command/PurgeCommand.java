package dev.muster.internal.cli.command;

import dev.muster.internal.sweep.walk.RowMover;
import dev.muster.job.Job;
import dev.muster.sweep.Archive;
import dev.muster.sweep.BatchTrial;
import dev.muster.sweep.Sweep;
import dev.muster.sweep.SweepPreview;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "purge",
    description = {
      "Delete rows in batches, if need be with their children.",
      "",
      "  muster purge -t events --by created_at --where \"created_at < '2026-01-01'\"",
      "",
      "Repeat the command to resume it, or on another machine to join in."
    })
public final class PurgeCommand extends BatchCommand {
  @Option(
      names = "--with-children",
      description = "Also delete the rows that refer to them through foreign keys.")
  boolean children;

  @Override
  void identify(Map<String, String> identity) {
    identity.put("command", "purge");
    identity.put("--with-children", children ? "on" : "");
    super.identify(identity);
    requireWhere();
  }

  @Override
  Job.Builder job(String name, Sweep sweep) {
    return children
        ? sweep.job(name, Archive.discard().withChildren())
        : sweep.job(name, RowMover.DELETE.source());
  }

  @Override
  Optional<BatchTrial> tryBatch(SweepPreview preview) {
    if (children) {
      return preview.tryBatch(Archive.discard().withChildren(), Map.of());
    }
    Optional<BatchTrial> trial = preview.tryBatch(RowMover.DELETE.source(), Map.of());
    preview.tryBatch(Archive.discard(), Map.of()); // this one notices rows that a delete leaves
    return trial;
  }

  @Override
  void review(boolean resuming) {
    rows.warnOfUnusedParameters("");
  }

  @Override
  boolean isRepeatable() {
    return true;
  }
}
