package dev.muster.internal.transaction;

import dev.muster.internal.catalog.PostgresCatalog;
import dev.muster.internal.claim.Claim;
import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.sql.Connections;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.BackendStore;
import dev.muster.internal.store.task.FenceStore;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.Databases;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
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
public final class Fences {
  private enum Kind {
    OWN,
    OTHER_POSTGRES,
    OTHER_ENGINE
  }

  private final Sql control;

  private final Map<DataSource, Kind> kinds = Collections.synchronizedMap(new WeakHashMap<>());
  private final Map<String, ProgressTable> progressTables = new ConcurrentHashMap<>();
  private volatile @Nullable UUID scheduler;

  /** Lends a connection to one database. */
  interface Lender {
    DataSource dataSource();

    <T> T briefly(Connections.Work<T> use);
  }

  /** Lends straight from a database's pool. */
  record Direct(String database, DataSource dataSource) implements Lender {
    @Override
    public <T> T briefly(Connections.Work<T> use) {
      try (Connection connection = Borrowing.briefly(dataSource)) {
        return use.on(connection);
      } catch (SQLException e) {
        throw new MusterException(
            "database " + Texts.quote(database) + " did not answer: " + Errors.summary(e), e);
      }
    }
  }

  public Fences(Sql control) {
    this.control = control;

    kinds.put(control.dataSource(), Kind.OWN);
  }

  /** The claim's row in the progress table, if its run uses one in the task's database. */
  Optional<Fence> progressRow(Claim claim, Ownership ownership, Supplier<? extends Lender> target) {
    String database = claim.row().database();
    if (database == null) {
      return Optional.empty();
    }
    return progressTable(claim, database, ownership, target)
        .map(
            table ->
                new Fence.ProgressRow(
                    ownership,
                    claim.key(),
                    table,
                    owner(claim, database, ownership),
                    target.get()));
  }

  /** The fence for a task transaction in a database where the run has no progress table. */
  Fence withoutProgressTable(Claim claim, Ownership ownership, Lender target) {
    String database = claim.row().database();
    return database == null || isOwnOrRefuse(claim, database, target)
        ? new Fence.TaskRow(ownership)
        : new Fence.None(ownership);
  }

  /** False if the user has accepted at-least-once instead. */
  boolean isOwnOrRefuse(Claim claim, String database, Lender target) {
    if (kind(target) == Kind.OWN) {
      return true;
    }
    if (claim.run().job().tasks().databases().orElseThrow().isAtLeastOnce()) {
      return false;
    }
    kinds.remove(target.dataSource()); // a grant may mend it
    throw new DoNotRetryException(
        "database %s is not the one that holds Muster's schema, or its role may not write Muster's tables, so a task transaction there needs a fence; %s"
            .formatted(
                Texts.quote(database),
                ErrorCode.NO_FENCE.advise(
                    "use Databases.withProgressTable() for exactly-once (PostgreSQL only), or withAtLeastOnce()")));
  }

  /** The progress table that the run uses in that database, or from now on will. */
  Optional<ProgressTable> progressTable(
      Claim claim, String database, Ownership ownership, Supplier<? extends Lender> target) {
    String known = claim.run().progressSchemas.get(database);
    if (known != null && !known.isEmpty()) {
      return Optional.of(progress(known));
    }
    Optional<String> wanted =
        claim
            .run()
            .job()
            .tasks()
            .databases()
            .flatMap(Databases::progressSchema)
            .filter(schema -> kind(target.get()) == Kind.OTHER_POSTGRES);
    if (known != null && wanted.isEmpty() && claim.key().token() == 1) {
      return Optional.empty(); // there was none, and a first owner has no checkpoint to miss
    }
    Optional<String> schema =
        ownership
            .stores()
            .fences()
            .progressSchema(claim.run().id(), database)
            .or(() -> wanted.map(own -> record(claim, database, own, ownership, target.get())));
    claim.run().progressSchemas.put(database, schema.orElse(""));
    return schema.map(this::progress);
  }

  ProgressTable progress(String schema) {
    return progressTables.computeIfAbsent(
        schema, key -> new ProgressTable(new Sql(control.dataSource(), key)));
  }

  ProgressTable.Owner owner(Claim claim, String database, Ownership ownership) {
    return new ProgressTable.Owner(
        scheduler(ownership.stores().fences()),
        claim.run().row().uuid(),
        database,
        claim.taskUuid(),
        claim.key().token());
  }

  UUID scheduler(FenceStore store) {
    UUID known = scheduler;
    if (known == null) {
      known = store.scheduler();
      scheduler = known;
    }
    return known;
  }

  /**
   * Marks the table as the run's, and records it. Returns what stands, as another node may be
   * first.
   */
  private String record(
      Claim claim, String database, String wanted, Ownership ownership, Lender target) {
    ProgressTable.Owner owner = owner(claim, database, ownership);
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
    return ownership.stores().fences().record(claim.run().id(), database, schema);
  }

  private Kind kind(Lender target) {
    Kind kind = kinds.get(target.dataSource());
    if (kind == null) {
      kind = target.briefly(this::kind);
      kinds.put(target.dataSource(), kind);
    }
    return kind;
  }

  private Kind kind(Connection connection) throws SQLException {
    if (!PostgresCatalog.isPostgres(connection)) {
      return Kind.OTHER_ENGINE;
    }
    return new BackendStore(control).isOwnDatabase(connection) ? Kind.OWN : Kind.OTHER_POSTGRES;
  }
}
