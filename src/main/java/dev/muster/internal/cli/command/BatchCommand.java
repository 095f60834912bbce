package dev.muster.internal.cli.command;

import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.sweep.RowChoice;
import dev.muster.internal.cli.sweep.SweepPace;
import dev.muster.internal.cli.sweep.SweepTrial;
import dev.muster.internal.cli.sweep.WalkChoice;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.sweep.BatchTrial;
import dev.muster.sweep.Sweep;
import dev.muster.sweep.SweepPreview;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Mixin;

/** A command that walks tables in batches. */
abstract class BatchCommand extends RecordedCommand {
  @Mixin RowChoice rows = new RowChoice();
  @Mixin WalkChoice walk = new WalkChoice();
  @Mixin SweepPace pace = new SweepPace();

  abstract Job.Builder job(String name, Sweep sweep);

  abstract Optional<BatchTrial> tryBatch(SweepPreview preview);

  @Override
  void identify(Map<String, String> identity) {
    tables.tables();
    rows.identify(identity);
    walk.identify(identity);
  }

  /**
   * The role and options decide the rows that a policy shows. Processes that differ would leave
   * gaps.
   */
  @Override
  void identify(Map<String, String> identity, Session swept) {
    String options = database().properties().get("options");
    String viewer = swept.doctor().server().role() + (options == null ? "" : " " + options);
    identity.put("--allow-row-security", rows.allowRowSecurity ? viewer : "");
  }

  @Override
  final Job.Builder job(String name, Databases databases, Map<String, String> settings) {
    Sweep sweep = sweep(databases);
    settings.forEach(sweep::setting);
    return job(name, sweep);
  }

  @Override
  final Exit dryRun(String name, Databases databases, String standing) {
    SweepTrial trial = SweepTrial.of(sweep(databases), this::tryKeyed);
    return show(trial.json(name, standing), () -> trial.print(name, standing));
  }

  @Override
  final void tryFirst(Databases databases, boolean begun) {
    SweepTrial.checkFirstRows(() -> sweep(databases), this::tryKeyed, pace, begun);
  }

  @Override
  void checkAccess(Databases databases) {
    SweepTrial.checkRole(sweep(databases), databases, pace.readsSignals());
  }

  /** What removes rows must say which, so that a forgotten option empties no table. */
  final void requireWhere() {
    if (!rows.narrows()) {
      throw new IllegalArgumentException("--where is missing; for all rows, write --where true");
    }
  }

  private Optional<BatchTrial> tryKeyed(SweepPreview preview) {
    if (!preview.keylessTables().isEmpty() && !rows.skipKeyless) {
      throw new MusterException(walk.refusal(preview.keylessTables()));
    }
    return tryBatch(preview);
  }

  private Sweep sweep(Databases databases) {
    return pace.apply(walk.apply(rows.over(databases, tables)));
  }
}
