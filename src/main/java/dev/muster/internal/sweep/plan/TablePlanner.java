package dev.muster.internal.sweep.plan;

import dev.muster.internal.catalog.CatalogEntry;
import dev.muster.internal.catalog.KeyColumn;
import dev.muster.internal.catalog.Listing;
import dev.muster.internal.catalog.Place;
import dev.muster.internal.catalog.PostgresCatalog;
import dev.muster.internal.catalog.TableFacts;
import dev.muster.internal.catalog.TableKeys;
import dev.muster.internal.store.task.TableRecord;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.RangeReader;
import dev.muster.internal.sweep.key.Route;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.Rollback;
import dev.muster.internal.sweep.template.TableChangedException;
import dev.muster.internal.sweep.walk.BatchFailure;
import dev.muster.internal.sweep.walk.ReplicaLag;
import dev.muster.internal.sweep.walk.TableCheck;
import dev.muster.internal.sweep.walk.WalPressure;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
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

  /** The start time tells a server from its clone, and any role sees it. */
  private static final String IDENTITY =
      "SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || current_database()";

  private final SweepSettings settings;
  private final RunContext run;
  private final Connection connection;
  private final int threads;
  private final List<PlannedTable> tables = new ArrayList<>();
  private final List<String> keyless = new ArrayList<>();

  private final Map<Long, List<String>> boundedColumns = new HashMap<>();
  private long allBytes;

  TablePlanner(SweepSettings settings, RunContext run, Connection connection, int threads) {
    this.run = run;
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
    WalPressure.requireVisible(settings.regulation(), database, connection);
    Listing listing = settings.selection().list(database, connection);
    Map<Long, List<KeyColumn>> keys = TableKeys.of(listing.entries(), connection);
    Place place = Place.of(connection);
    allBytes = listing.entries().stream().mapToLong(CatalogEntry::bytes).sum();
    boolean alone = listing.entries().size() == 1;
    for (CatalogEntry entry : listing.entries()) {
      try {
        add(entry, keys.getOrDefault(entry.oid(), List.of()), place, alone);
      } catch (SQLException e) {
        String table = "table " + Texts.quote(entry.taskName()) + ": ";
        if (BatchFailure.isMistake(e) || Errors.sqlState(e).startsWith(SqlStates.DATA_CLASS)) {
          throw new DoNotRetryException(table + Errors.summary(e), e); // the filter's fault
        }
        throw new SQLException(table + e.getMessage(), e.getSQLState(), e);
      }
    }
    String identity = new BoundSql(IDENTITY).one(connection, row -> row.getString(1));
    return new DatabasePlan(identity, listing, tables, keyless);
  }

  private void add(CatalogEntry entry, List<KeyColumn> unique, Place place, boolean alone)
      throws SQLException {
    TableName name = TableName.of(entry.database(), entry.schema(), entry.table());
    KeyedTable listed = new KeyedTable(name, entry.oid(), false, alone, unique, List.of(), null);
    KeyedTable ordered = settings.walk().order(listed, connection);
    List<KeyColumn> key = ordered.key();
    Optional<TableFacts> named =
        TableFacts.named(entry.database(), entry.schema(), entry.table(), key, connection);
    if (named.isEmpty() && !TableKeys.exists(entry.oid(), connection)) {
      return; // dropped since it was listed
    }
    if (named.isEmpty() || named.get().table().oid() != entry.oid()) {
      throw new TableChangedException("it was renamed or replaced as it was being planned");
    }
    TableFacts facts = named.get();
    Optional<CatalogEntry> parent = settings.selection().parent(facts);
    Route.refuseHiddenRows(settings, facts, parent);
    if (key.isEmpty()) {
      keyless.add(entry.taskName());
      return;
    }
    boolean filtered = facts.underRowSecurity().contains(parent.orElse(entry).oid());
    KeyedTable table =
        new KeyedTable(name, entry.oid(), facts.hasHeirs(), alone, key, ordered.sorting(), null);
    requireSameBounds(parent.orElse(entry), table);
    TableRecord record = TableCheck.record(place, facts, parent);
    try {
      KeyedTable routed = table.by(Route.of(settings, facts, parent, LOCK_PATIENCE, connection));
      // In a transaction of its own, so that locks do not pile up.
      Rollback.after(connection, open -> measure(entry, routed, record, filtered))
          .ifPresentOrElse(tables::add, () -> keyless.add(entry.taskName()));
    } catch (SQLException e) {
      BatchFailure failure = BatchFailure.of(e);
      boolean busy = failure == BatchFailure.LOCK_TIMEOUT || failure == BatchFailure.TABLE_CHANGED;
      if (!busy && TableKeys.exists(entry.oid(), connection)) {
        throw e;
      }
      long rows = Math.max(0, entry.rows());
      tables.add(
          new PlannedTable(
              entry.taskName(), table, rows, List.of(KeyRange.UNKNOWN), record, filtered));
    }
  }

  /** Key bounds must mean the same in all parts of one table. */
  private void requireSameBounds(CatalogEntry parent, KeyedTable part) {
    int bounded = Math.max(settings.fromKey().size(), settings.toKey().size());
    List<String> own = part.columnNames().stream().limit(bounded).toList();
    List<String> other = boundedColumns.computeIfAbsent(parent.oid(), oid -> own);
    if (!own.equals(other)) {
      throw new DoNotRetryException(
          "the key bounds would apply to %s in one part of %s and to %s in another; use a filter in their place"
              .formatted(
                  Texts.quote(KeyRange.show(other)),
                  Texts.quote(parent.taskName()),
                  Texts.quote(KeyRange.show(own))));
    }
  }

  /** Empty if the key turns out not to reach every row. */
  private Optional<PlannedTable> measure(
      CatalogEntry entry, KeyedTable table, TableRecord record, boolean filtered)
      throws SQLException {
    Duration limit = settings.databases().planningTimeout();
    BoundSql opening = SweepSettings.timeouts(LOCK_PATIENCE, limit).add(settings.meaning(table));
    RangeReader reader = table.reader(connection, opening);
    if (reader.missesRows()) {
      return Optional.empty();
    }
    Optional<KeyRange> whole = reader.extent(settings, run, entry.taskName());
    long rows = whole.isEmpty() ? 0 : estimate(entry, reader, whole.get());
    List<KeyRange> ranges = whole.isEmpty() ? List.of() : cut(entry, reader, whole.get(), rows);
    return Optional.of(new PlannedTable(entry.taskName(), table, rows, ranges, record, filtered));
  }

  private long estimate(CatalogEntry entry, RangeReader reader, KeyRange range)
      throws SQLException {
    boolean whole =
        !settings.hasKeyBounds() && (settings.walk().by().isEmpty() || settings.filter() == null);
    if (whole && entry.rows() > 0 && entry.bytes() > COUNTED_BYTES) {
      return entry.rows();
    }
    // A sample can miss a narrow range altogether.
    int least = reader.count(range, 10_000);
    return least < 10_000 ? least : Math.max(least, reader.estimate(range, sampledShare(entry)));
  }

  /** Aims at two ranges a thread. Splits while running even out the rest. */
  private List<KeyRange> cut(CatalogEntry entry, RangeReader reader, KeyRange whole, long rows)
      throws SQLException {
    long wanted =
        threads < 2 ? 1 : Math.round(2.0 * threads * entry.bytes() / Math.max(1, allBytes));
    long worthwhile = rows / ((long) LEAST_BATCHES_A_RANGE * settings.batchSize());
    int parts = (int) Math.min(Math.min(wanted, worthwhile), MAX_RANGES);
    List<KeyRange> ranges = new ArrayList<>();
    KeyRange rest = whole;
    if (parts > 1) {
      for (List<String> key : reader.cuts(whole, parts, sampledShare(entry))) {
        ranges.add(rest.upTo(key));
        rest = rest.after(key);
      }
    }
    ranges.add(rest);
    return ranges;
  }

  private static double sampledShare(CatalogEntry entry) {
    return (double) SAMPLED_BYTES / Math.max(SAMPLED_BYTES, entry.bytes());
  }
}
