package dev.muster.cli;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.PostgresDistributeFeature;
import dev.muster.internal.store.DoctorView;
import dev.muster.internal.store.Migrations;
import dev.muster.internal.store.SchedulerView;
import dev.muster.internal.store.Sql;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Instant;
import java.util.List;

/**
 * An open pool, and Muster's schema on it.
 *
 * @param notes how its dates and times differ from psql's, for whoever runs a statement of theirs
 */
record Session(
    HikariDataSource pool, PostgresDistributeFeature feature, Sql sql, List<String> notes)
    implements AutoCloseable {
  static final int SMALL_POOL = 8;

  static Session open(DatabaseUrl url, String schema, int poolSize) {
    HikariDataSource pool = url.open(poolSize);
    try {
      return new Session(
          pool,
          PostgresDistributeFeature.builder(pool).schema(schema).build(),
          new Sql(pool, schema),
          url.notes());
    } catch (RuntimeException e) {
      pool.close();
      throw e;
    }
  }

  SchedulerView schedulers() {
    return new SchedulerView(sql);
  }

  DoctorView doctor() {
    return new DoctorView(sql);
  }

  /** The database's time, against which every stored time is read. */
  Instant now() {
    return doctor().server().now();
  }

  /** Unlike a node's check, this lets a standby through, since reading needs no more. */
  void requireSchema() {
    String name = Texts.quote(sql.schema());
    int version =
        doctor()
            .schemaVersion()
            .orElseThrow(
                () ->
                    new MusterException(
                        "this role may not read schema "
                            + name
                            + "; 'muster doctor' prints the grants that it needs"));
    if (version < Migrations.REQUIRED_VERSION) {
      throw new MusterException(
          "schema %s of database %s %s"
              .formatted(
                  name,
                  Texts.quote(doctor().server().database()),
                  version == 0
                      ? "has no Muster tables; run 'muster migrate', or give another with --schema"
                      : "is out of date; run 'muster migrate'"));
    }
  }

  @Override
  public void close() {
    feature.close();
    pool.close();
  }
}
