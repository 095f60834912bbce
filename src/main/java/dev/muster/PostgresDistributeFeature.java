package dev.muster;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.admin.Admin;
import dev.muster.internal.admin.ClusterAdmin;
import dev.muster.internal.admin.Traces;
import dev.muster.internal.migration.Migrations;
import dev.muster.internal.migration.Publications;
import dev.muster.internal.migration.SchemaCheck;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.shared.DataStore;
import dev.muster.internal.text.Checks;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Muster's schema in one PostgreSQL database. Share one between a process's managers, and close it
 * after them.
 */
public final class PostgresDistributeFeature implements DistributeFeature, AutoCloseable {
  private final Sql sql;
  private final @Nullable HikariDataSource ownPool;
  private final Duration heartbeat;
  private final Duration lease;
  private final DataStore data;
  private final Locks locks;
  private final Traces traces;
  private volatile boolean verified;

  PostgresDistributeFeature(
      DataSource dataSource,
      @Nullable HikariDataSource ownPool,
      String schema,
      Duration heartbeat,
      Duration lease,
      Traces traces) {
    this.traces = traces;
    this.sql = new Sql(dataSource, schema);
    this.ownPool = ownPool;
    this.heartbeat = heartbeat;
    this.lease = lease;
    this.data = new DataStore(sql);
    this.locks = new Locks(sql);
  }

  /**
   * Connects with the default settings, through a pool of its own of up to 32 connections.
   *
   * @throws MusterException if the server does not answer or refuses the login
   */
  public static PostgresDistributeFeature connect(String jdbcUrl) {
    return builder(jdbcUrl).build();
  }

  /** Starts one that will have a pool of its own. */
  public static FeatureBuilder builder(String jdbcUrl) {
    return new FeatureBuilder(null, Checks.given("the JDBC URL", jdbcUrl));
  }

  /**
   * Starts one on the application's pool, which needs two connections for each node and two more.
   */
  public static FeatureBuilder builder(DataSource dataSource) {
    return new FeatureBuilder(Checks.given("dataSource", dataSource), null);
  }

  /**
   * Creates the schema or brings it up to date. Safe to call from all nodes at once, at every
   * start. Logs a warning if it creates tables that a publication takes in.
   */
  public void migrate() {
    Publications publications = new Publications(sql);
    try {
      publications.warn(publications.ofDueMigration());
    } catch (MusterException e) {
      // The migration meets the same fault, and names its fix.
    }
    new Migrations(sql.dataSource(), sql.schema()).migrate();
  }

  /** Reads and steers a scheduler, without joining it. */
  public Admin admin(String scheduler) {
    return new ClusterAdmin(sql, Checks.name("scheduler name", scheduler), traces);
  }

  /** The pool, for naming this database in {@link dev.muster.job.Databases}. */
  public DataSource dataSource() {
    return sql.dataSource();
  }

  @Override
  public Optional<String> getData(String key, String field) {
    return checked(data).get(key, field);
  }

  @Override
  public Map<String, String> getData(String key) {
    return checked(data).getAll(key);
  }

  @Override
  public void setData(String key, String field, String value) {
    checked(data).set(key, field, value);
  }

  @Override
  public long incrementData(String key, String field, long delta) {
    return checked(data).increment(key, field, delta);
  }

  @Override
  public boolean compareAndSetData(
      String key, String field, @Nullable String expected, String value) {
    return checked(data).compareAndSet(key, field, expected, value);
  }

  @Override
  public void deleteData(String key) {
    checked(data).delete(key);
  }

  @Override
  public void deleteData(String key, String field) {
    checked(data).delete(key, field);
  }

  @Override
  public Optional<ClusterLock> tryLock(String name, Duration lease) {
    return tryLock(name, lease, Duration.ZERO);
  }

  @Override
  public Optional<ClusterLock> tryLock(String name, Duration lease, Duration wait) {
    return checked(locks).acquire(name, lease, wait);
  }

  @Override
  public boolean isLockHeld(String name, long token) {
    return checked(locks).isHeld(name, token);
  }

  /** Releases held locks, and closes the pool if it is this feature's own. */
  @Override
  public void close() {
    locks.close();
    sql.close();
    if (ownPool != null) {
      ownPool.close();
    }
  }

  Sql sql() {
    return sql;
  }

  Traces traces() {
    return traces;
  }

  Locks locks() {
    return locks;
  }

  Duration heartbeat() {
    return heartbeat;
  }

  Duration lease() {
    return lease;
  }

  private <T> T checked(T store) {
    if (!verified) {
      SchemaCheck.verify(sql);
      verified = true;
    }
    return store;
  }
}
