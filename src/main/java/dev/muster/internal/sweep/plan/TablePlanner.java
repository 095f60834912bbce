package dev.muster.internal.sweep.plan;

import dev.muster.internal.catalog.CatalogEntry;
import dev.muster.internal.catalog.KeyColumn;
import dev.muster.internal.catalog.Listing;
import dev.muster.internal.catalog.Place;
import dev.muster.internal.catalog.PostgresCatalog;
import dev.muster.internal.catalog.TableFacts;
import dev.muster.internal.catalog.TableKeys;
import dev.muster.internal.store.task.TableRecord;
import dev.muster.internal.sweep.key.Extent;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyReader;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.Route;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.TableChangedException;
import dev.muster.internal.sweep.walk.BatchFailure;
import dev.muster.internal.sweep.walk.ReplicaLag;
import dev.muster.internal.sweep.walk.TableCheck;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the keys, bounds and sizes of one database's tables, and cuts the big ones into ranges. */
final class TablePlanner {
  private static final long COUNTED_BYTES = 1 << 20;
  private static final long SAMPLED_BYTES = 8 << 20;
  private static final int LEAST_BATCHES_A_RANGE = 10;
  private static final int MAX_RANGES = 256;

  /** A table that stays locked for longer gets one task, which finds its keys when it can. */
  private static final Duration LOCK_PATIENCE = Duration.ofMillis(200);

  private final SweepSettings settings;
  private final Connection connection;
  private final int threads;
  private long allBytes;

  TablePlanner(SweepSettings settings, Connection connection, int threads) {
    this.settings = settings;
    this.connection = connection;
    this.threads = threads;
  }

  DatabasePlan plan(String database) throws SQLException {
    if (!PostgresCatalog.isPostgres(connection)) {
      throw new DoNotRetryException(
          "database %s is %s, and sweeps need PostgreSQL; leave it out of the patterns, or give its tables to a job through Databases.tables"
              .formatted(Texts.quote(database), connection.getMetaData().getDatabaseProductName()));
    }
    if (settings.maxReplicaLag() != null) {
      ReplicaLag.requireVisible(database, connection);
    }
    Listing listing = settings.selection().list(database, connection);
    Map<Long, List<KeyColumn>> keys = TableKeys.of(listing.entries(), connection);
    Place place = Place.of(connection);
    allBytes = listing.entries().stream().mapToLong(CatalogEntry::bytes).sum();
    DatabasePlan plan =
        new DatabasePlan(
            DatabasePlan.identity(connection),
            listing,
            new ArrayList<>(),
            new ArrayList<>(),
            new HashSet<>());
    for (CatalogEntry entry : listing.entries()) {
      try {
        add(plan, entry, keys.getOrDefault(entry.oid(), List.of()), place);
      } catch (SQLException e) {
        throw new SQLException(
            "table " + Texts.quote(entry.taskName()) + ": " + e.getMessage(), e.getSQLState(), e);
      }
    }
    return plan;
  }

  private void add(DatabasePlan plan, CatalogEntry entry, List<KeyColumn> key, Place place)
      throws SQLException {
    Optional<TableFacts> named =
        TableFacts.named(entry.database(), entry.schema(), entry.table(), key, connection);
    if (named.isEmpty() && !TableKeys.exists(entry.oid(), connection)) {
      return; // dropped since it was listed
    }
    TableFacts facts =
        named
            .filter(found -> found.table().oid() == entry.oid())
            .orElseThrow(
                () ->
                    new TableChangedException(
                        "it was renamed or replaced as it was being planned"));
    Optional<CatalogEntry> parent = settings.selection().parent(facts);
    Route.refuseHiddenRows(settings, facts, parent);
    if (key.isEmpty()) {
      plan.keyless().add(entry.taskName());
      return;
    }
    if (facts.underRowSecurity().contains(parent.orElse(entry).oid())) {
      plan.filtered().add(entry.quoted());
    }
    TableName name = TableName.of(entry.database(), entry.schema(), entry.table());
    KeyedTable table =
        new KeyedTable(
            name, entry.oid(), facts.hasHeirs(), plan.listing().entries().size() == 1, key, null);
    TableRecord record = TableCheck.record(place, facts, parent);
    try {
      measure(
          entry,
          table.by(Route.of(settings, facts, parent, LOCK_PATIENCE, connection)),
          record,
          plan);
    } catch (SQLException e) {
      if (!EnumSet.of(BatchFailure.LOCK_TIMEOUT, BatchFailure.TABLE_CHANGED)
              .contains(BatchFailure.of(e))
          && TableKeys.exists(entry.oid(), connection)) {
        throw e;
      }
      plan.tables()
          .add(
              new PlannedTable(
                  entry.taskName(),
                  table,
                  Math.max(0, entry.rows()),
                  List.of(KeyRange.UNKNOWN),
                  record));
    }
  }

  /** In a transaction of its own, so that locks do not pile up. */
  private void measure(CatalogEntry entry, KeyedTable table, TableRecord record, DatabasePlan plan)
      throws SQLException {
    Extent extent = new Extent(settings, table, entry.taskName());
    KeyReader reader =
        new KeyReader(
            table,
            connection,
            SweepSettings.timeouts(LOCK_PATIENCE, settings.databases().planningTimeout()));
    connection.setAutoCommit(false);
    try {
      if (extent.hasNullKeys(reader, connection)) {
        plan.keyless().add(entry.taskName());
        return;
      }
      Optional<KeyRange> whole = extent.read(reader);
      long rows = whole.isEmpty() ? 0 : estimate(entry, reader, whole.get());
      List<KeyRange> ranges = whole.isEmpty() ? List.of() : cut(entry, reader, whole.get(), rows);
      plan.tables().add(new PlannedTable(entry.taskName(), table, rows, ranges, record));
    } finally {
      if (!connection.isClosed()) {
        connection.rollback();
        connection.setAutoCommit(true);
      }
    }
  }

  private long estimate(CatalogEntry entry, KeyReader reader, KeyRange range) throws SQLException {
    boolean whole = settings.fromKey().isEmpty() && settings.toKey().isEmpty();
    if (whole && entry.rows() > 0 && entry.bytes() > COUNTED_BYTES) {
      return entry.rows();
    }
    // A sample can miss a narrow range altogether.
    int least = reader.count(range, 10_000);
    return least < 10_000
        ? least
        : Math.max(least, reader.estimate(range, share(entry, SAMPLED_BYTES)));
  }

  /** Aims at two ranges a thread. Splits while running even out the rest. */
  private List<KeyRange> cut(CatalogEntry entry, KeyReader reader, KeyRange whole, long rows)
      throws SQLException {
    long wanted =
        threads < 2 ? 1 : Math.round(2.0 * threads * entry.bytes() / Math.max(1, allBytes));
    long worthwhile = rows / ((long) LEAST_BATCHES_A_RANGE * settings.batchSize());
    int parts = (int) Math.min(Math.min(wanted, worthwhile), MAX_RANGES);
    List<KeyRange> ranges = new ArrayList<>();
    KeyRange rest = whole;
    if (parts > 1) {
      for (List<String> key : reader.cuts(whole, parts, share(entry, SAMPLED_BYTES))) {
        ranges.add(rest.upTo(key));
        rest = rest.after(key);
      }
    }
    ranges.add(rest);
    return ranges;
  }

  private static double share(CatalogEntry entry, long bytes) {
    return (double) bytes / Math.max(bytes, entry.bytes());
  }
}
