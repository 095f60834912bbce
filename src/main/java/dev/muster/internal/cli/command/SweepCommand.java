package dev.muster.internal.cli.command;

import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.sweep.SqlOption;
import dev.muster.internal.cli.sweep.SweepLedger;
import dev.muster.internal.cli.sweep.SweepSql;
import dev.muster.job.Job;
import dev.muster.sweep.BatchTrial;
import dev.muster.sweep.Sweep;
import dev.muster.sweep.SweepPreview;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "sweep",
    description = {
      "Run SQL over tables in batches, changing each row once.",
      "",
      "  muster sweep --url postgres://app@db/shop --tables 'orders_*' \\",
      "      --sql 'UPDATE {table} SET cents = amount * 100 WHERE {range}'",
      "",
      "Repeat the command to resume it, or on another machine to join in. Once it has succeeded, repeating it changes nothing. It creates Muster's schema if need be."
    })
public final class SweepCommand extends BatchCommand {
  @Mixin SqlOption sql = new SqlOption();

  @Override
  void identify(Map<String, String> identity) {
    identity.put(SweepLedger.SQL, sql.statement());
    super.identify(identity);
  }

  @Override
  Job.Builder job(String name, Sweep sweep) {
    return sweep.job(name, sql.statement());
  }

  @Override
  Optional<BatchTrial> tryBatch(SweepPreview preview) {
    return preview.tryBatch(sql.statement(), Map.of());
  }

  @Override
  boolean isRepeatable() {
    return walk.repeats() || SweepSql.of(sql.statement()).isRepeatable();
  }

  @Override
  boolean amends() {
    return sql.amend;
  }

  /** A sweep that 0.1.0 began may be finished although it returns rows. */
  @Override
  void review(boolean resuming) {
    rows.warnOfUnusedParameters(sql.statement());
    if (!SweepSql.of(sql.statement()).discardsRows()) {
      return;
    }
    if (!resuming) {
      throw new IllegalArgumentException(
          "the SQL returns the rows that it changes, but a sweep prints none, so they would be lost; leave RETURNING out, or keep them with 'muster archive' or WITH gone AS (DELETE ... RETURNING *) INSERT INTO archive SELECT * FROM gone");
    }
    Terminal.note("Warning: the rows that the SQL returns are not printed or kept.");
  }
}
