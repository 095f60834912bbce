package dev.muster.internal.node;

import dev.muster.internal.catalog.PostgresCatalog;
import dev.muster.internal.store.BackendStore;
import dev.muster.internal.store.FenceStore;
import dev.muster.internal.store.ProgressStore;
import dev.muster.internal.store.SchedulerStore;
import dev.muster.internal.store.Sql;
import dev.muster.internal.text.Texts;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Picks each task's {@link Fence}. A checkpoint in Muster's database is found by every node,
 * however it is set up. One in a progress table is not, so the first use of such a table is
 * recorded with the run, and from then on every node follows the record and not its own settings.
 */
final class Fences {
  private enum Place {
    OWN,
    OTHER_POSTGRES,
    OTHER_ENGINE
  }

  private final Sql control;
  private final FenceStore records;
  private final Map<DataSource, Place> places = Collections.synchronizedMap(new WeakHashMap<>());
  private final Map<String, ProgressStore> progressTables = new ConcurrentHashMap<>();
  private volatile @Nullable UUID scheduler;

  /** Lends a connection to one database. */
  interface Lender {
    DataSource dataSource();

    <T> T briefly(Use<T> use);
  }

  /** Something done with a lent connection. */
  interface Use<T> {
    T on(Connection connection) throws SQLException;
  }

  Fences(Sql control) {
    this.control = control;
    this.records = new FenceStore(control);
    places.put(control.dataSource(), Place.OWN);
  }

  /** The claim's row in the progress table, if its run uses one in the task's database. */
  Optional<Fence> progressRow(Claim claim, ClaimWrites writes, Supplier<? extends Lender> target) {
    String database = claim.row().database();
    if (database == null) {
      return Optional.empty();
    }
    return progressTable(claim, database, writes, target)
        .map(
            table ->
                new Fence.ProgressRow(writes, table, owner(claim, database, writes), target.get()));
  }

  /** The fence for a task transaction in a database where the run has no progress table. */
  Fence withoutProgressTable(Claim claim, ClaimWrites writes, Lender target) {
    String database = claim.row().database();
    return database == null || isOwnOrRefuse(claim, database, target)
        ? new Fence.TaskRow(writes)
        : new Fence.None(writes);
  }

  /** False if the user has accepted at-least-once instead. */
  boolean isOwnOrRefuse(Claim claim, String database, Lender target) {
    if (place(target) == Place.OWN) {
      return true;
    }
    if (claim.run().job().tasks().databases().orElseThrow().isAtLeastOnce()) {
      return false;
    }
    places.remove(target.dataSource()); // a grant may mend it
    throw new DoNotRetryException(
        "database %s is not the one that holds Muster's schema, or its role may not write Muster's tables, so a task transaction there needs a fence; use Databases.withProgressTable() for exactly-once (PostgreSQL only), or withAtLeastOnce()"
            .formatted(Texts.quote(database)));
  }

  /** The progress table that the run uses in that database, or from now on will. */
  Optional<ProgressStore> progressTable(
      Claim claim, String database, ClaimWrites writes, Supplier<? extends Lender> target) {
    String known = claim.run().progressSchemas.get(database);
    if (known != null) {
      return Optional.of(progress(known));
    }
    Optional<String> wanted =
        claim
            .run()
            .job()
            .tasks()
            .databases()
            .flatMap(Databases::progressSchema)
            .filter(schema -> place(target.get()) == Place.OTHER_POSTGRES);
    if (wanted.isEmpty() && claim.key().token() == 1) {
      return Optional.empty(); // a first owner has no checkpoint to miss
    }
    Optional<String> schema =
        writes
            .guarded(() -> records.progressSchema(claim.run().id(), database))
            .or(() -> wanted.map(own -> record(claim, database, own, writes, target.get())));
    schema.ifPresent(found -> claim.run().progressSchemas.put(database, found));
    return schema.map(this::progress);
  }

  ProgressStore progress(String schema) {
    return progressTables.computeIfAbsent(
        schema, key -> new ProgressStore(new Sql(control.dataSource(), key)));
  }

  ProgressStore.Owner owner(Claim claim, String database, ClaimWrites writes) {
    return new ProgressStore.Owner(
        writes.guarded(this::scheduler),
        claim.run().row().uuid(),
        database,
        claim.taskUuid(),
        claim.key().token());
  }

  UUID scheduler() {
    UUID known = scheduler;
    if (known == null) {
      known = new SchedulerStore(control).uuid();
      scheduler = known;
    }
    return known;
  }

  /**
   * Marks the table as the run's, and records it. Returns what stands, as another node may be
   * first.
   */
  private String record(
      Claim claim, String database, String wanted, ClaimWrites writes, Lender target) {
    ProgressStore.Owner owner = owner(claim, database, writes);
    String schema =
        target.briefly(
            connection -> {
              // A node of 0.1.0 records nothing, so its rows are looked for.
              String used =
                  progress(wanted).otherSchemas(connection).stream()
                      .filter(
                          other ->
                              progress(other)
                                  .runs(connection, owner.scheduler())
                                  .contains(owner.run()))
                      .findFirst()
                      .orElse(wanted);
              progress(used).mark(connection, owner);
              return used;
            });
    return writes.guarded(() -> records.record(claim.run().id(), database, schema));
  }

  private Place place(Lender target) {
    Place place = places.get(target.dataSource());
    if (place == null) {
      place = target.briefly(this::place);
      places.put(target.dataSource(), place);
    }
    return place;
  }

  private Place place(Connection connection) throws SQLException {
    if (!PostgresCatalog.isPostgres(connection)) {
      return Place.OTHER_ENGINE;
    }
    return new BackendStore(control).isOwnDatabase(connection) ? Place.OWN : Place.OTHER_POSTGRES;
  }
}
