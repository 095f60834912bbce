package dev.muster.internal.admin;

import dev.muster.admin.HistoryEntry;
import dev.muster.admin.HistoryQuery;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Reads the history. */
record HistoryView(Sql sql) {
  private static final String PAGE =
      """
      SELECT id, at, action, job, run_id, node, actor, via, detail FROM muster_changes
      WHERE scheduler = :scheduler AND id < :before AND (:job = '' OR job = :job) AND (:anyRun OR run_id = :run)
        AND (NOT :controlsOnly OR actor IS NOT NULL)
      ORDER BY id DESC LIMIT :limit""";

  private record Change(
      long id,
      Instant at,
      String action,
      Optional<String> job,
      OptionalLong runId,
      Optional<String> node,
      Optional<String> actor,
      Optional<String> via,
      Optional<String> detail)
      implements HistoryEntry {}

  List<HistoryEntry> page(HistoryQuery query) {
    return sql.statement(ViewPlans.BY_SIZE, PAGE)
        .bind("before", query.before())
        .bind("job", query.job().orElse(""))
        .bind("anyRun", query.run().isEmpty())
        .bind("run", query.run().orElse(0))
        .bind("controlsOnly", query.controlsOnly())
        .bind("limit", query.limit())
        .write(Rows.of(Change.class));
  }
}
