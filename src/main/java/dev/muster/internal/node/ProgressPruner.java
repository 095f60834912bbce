package dev.muster.internal.node;

import dev.muster.internal.store.FenceStore;
import dev.muster.internal.store.JobStore;
import dev.muster.internal.store.ProgressStore;
import dev.muster.internal.store.PruneStore;
import dev.muster.internal.store.Sql;
import dev.muster.internal.text.Texts;
import dev.muster.job.Databases;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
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
final class ProgressPruner {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressPruner.class);

  private final NodeSettings settings;
  private final Fences fences;
  private final PruneStore runs;
  private final FenceStore records;

  ProgressPruner(NodeSettings settings, Sql control, Fences fences) {
    this.settings = settings;
    this.fences = fences;
    this.runs = new PruneStore(control);
    this.records = new FenceStore(control);
  }

  Duration step() {
    Set<Databases> visited = new HashSet<>();
    for (JobStore.Definition definition : settings.jobs().values()) {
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
      ProgressStore table = fences.progress(databases.progressSchema().orElseThrow());
      UUID scheduler = fences.scheduler();
      try (Connection connection = source.getConnection()) {
        if (connection.isWrapperFor(PGConnection.class)) {
          List<UUID> known = table.runs(connection, scheduler);
          table.forget(connection, scheduler, runs.pruned(known));
          table.dropAnchors(connection, scheduler, records.succeeded(known));
        }
      }
    } catch (SQLException | MusterException e) {
      if (!Thread.currentThread().isInterrupted()) {
        new Trouble(LOG, "Pruning the progress table of database " + Texts.quote(name)).report(e);
      }
    }
  }
}
