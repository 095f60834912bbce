package dev.muster.internal.transaction;

import dev.muster.internal.runtime.FailureLog;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.store.task.FenceStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.Databases;
import dev.muster.job.MusterException;
import dev.muster.job.RunState;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import javax.sql.DataSource;
import org.postgresql.PGConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes pruned runs' rows from progress tables. Any node that has the job does it: the leader may
 * not.
 */
public record ProgressTablePruner(NodeSettings settings, FenceStore records, Fences fences) {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressTablePruner.class);

  public Duration step() {
    Set<Databases> visited = new HashSet<>();
    for (JobDefinition definition : settings.jobs().values()) {
      definition
          .job()
          .tasks()
          .databases()
          .filter(databases -> databases.progressSchema().isPresent() && visited.add(databases))
          .ifPresent(
              databases ->
                  databases.current().forEach((name, source) -> prune(databases, name, source)));
    }
    return Collections.min(List.of(settings.retention(), Duration.ofHours(1)));
  }

  private void prune(Databases databases, String name, DataSource source) {
    if (Thread.currentThread().isInterrupted()) {
      return;
    }
    try {
      ProgressTable table = fences.progress(databases.progressSchema().orElseThrow());
      UUID scheduler = fences.scheduler(records);
      try (Connection connection = source.getConnection()) {
        if (connection.isWrapperFor(PGConnection.class)) {
          List<UUID> known = table.runs(connection, scheduler);
          Map<UUID, RunState> states = records.states(known);
          table.forget(
              connection,
              scheduler,
              known.stream().filter(run -> !states.containsKey(run)).toList());
          table.dropAnchors(
              connection,
              scheduler,
              known.stream().filter(run -> states.get(run) == RunState.SUCCEEDED).toList());
        }
      }
    } catch (SQLException | MusterException e) {
      if (!Thread.currentThread().isInterrupted()) {
        new FailureLog(LOG, "Pruning the progress table of database " + Texts.quote(name))
            .report(e);
      }
    }
  }
}
