package dev.muster.internal.cli.connect;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.PostgresDistributeFeature;
import dev.muster.admin.Admin;
import dev.muster.admin.JobInfo;
import dev.muster.admin.JobQuery;
import dev.muster.internal.admin.DoctorView;
import dev.muster.internal.admin.SchedulerView;
import dev.muster.internal.migration.Migrations;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * An open pool, and Muster's schema on it.
 *
 * @param notes how its dates and times differ from psql's, for whoever runs a statement of theirs
 */
public record Session(
    HikariDataSource pool, PostgresDistributeFeature feature, Sql sql, List<String> notes)
    implements AutoCloseable {
  public static final int SMALL_POOL = 8;
  private static final int PAGE = 1_000;

  public static Session open(DatabaseUrl url, String schema, int poolSize) {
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

  /** The scheduler, with controls that the history puts down to this machine's user. */
  public Admin admin(String scheduler) {
    return feature.admin(scheduler).actingAs(System.getProperty("user.name"), "command line");
  }

  public SchedulerView schedulers() {
    return new SchedulerView(sql);
  }

  public DoctorView doctor() {
    return new DoctorView(sql);
  }

  /** Every job that the query matches, through all its pages. */
  public static List<JobInfo> jobs(Admin admin, JobQuery query) {
    List<JobInfo> jobs = new ArrayList<>();
    List<JobInfo> page;
    do {
      String last = jobs.isEmpty() ? "" : jobs.get(jobs.size() - 1).name();
      page = admin.jobs(query.limit(PAGE).after(last));
      jobs.addAll(page);
    } while (page.size() == PAGE);
    return jobs;
  }

  /** The database's time, against which every stored time is read. */
  public Instant now() {
    return doctor().server().now();
  }

  /** Unlike a node's check, this lets a standby through, since reading needs no more. */
  public void requireSchema() {
    String name = Texts.quote(sql.schema());
    Optional<Integer> readable = doctor().schemaVersion();
    if (readable.isEmpty()) {
      throw new MusterException(
          "this role may not read schema %s; 'muster doctor' prints the grants that it needs"
              .formatted(name));
    }
    int version = readable.get();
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
