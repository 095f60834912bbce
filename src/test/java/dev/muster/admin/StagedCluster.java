package dev.muster.admin;

import dev.muster.fixture.TestDatabase;
import dev.muster.internal.admin.ClusterAdmin;
import dev.muster.internal.migration.Migrations;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.task.QueueIds;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;

/** A scheduler whose rows are written directly, so that a test can read any state at rest. */
public final class StagedCluster {
  private static final String POLICIES =
      "{\"overlap\": \"allow\", \"max_waiting\": 100, \"priority\": 0}";

  private final TestDatabase database;
  private final DataSource pool;
  private final String schema;
  private final String scheduler;

  /**
   * A scheduler of its own in the database's schema {@code public}, which is migrated if need be.
   */
  public StagedCluster(TestDatabase database, DataSource pool, String scheduler) {
    this.database = database;
    this.pool = pool;
    this.schema = "public";
    this.scheduler = scheduler;
    if (!database.queryBoolean("SELECT to_regclass('muster_version') IS NOT NULL")) {
      database.execute(Migrations.script(schema));
    }
    execute("INSERT INTO muster_schedulers (name) VALUES (?)", scheduler);
  }

  public Admin admin() {
    return adminOn(pool);
  }

  public Admin adminOn(DataSource source) {
    return new ClusterAdmin(new Sql(source, schema), scheduler);
  }

  /** A member with eight threads and a lease of an hour, which can handle the jobs. */
  public void member(String name, String state, int running, String silentFor, String... jobs) {
    long id =
        execute(
            """
        INSERT INTO muster_members (scheduler, name, state, threads, running, heartbeat, lease, joined_at, heartbeat_at)
        VALUES (?, ?, ?, 8, ?, '1s', '1h', now() - interval '3h', now() - ?::interval) RETURNING id""",
            scheduler,
            name,
            state,
            running,
            silentFor);
    execute(
        "INSERT INTO muster_member_jobs SELECT ?, ?, unnest(?), true, NULL, ?::jsonb",
        id,
        scheduler,
        jobs,
        POLICIES);
  }

  public void elect(String node, long term) {
    execute(
        """
        UPDATE muster_schedulers s SET term = ?, leader_id = m.id FROM muster_members m
        WHERE s.name = ? AND m.scheduler = s.name AND m.name = ?""",
        term,
        scheduler,
        node);
  }

  public void job(String name) {
    execute(
        "INSERT INTO muster_jobs (scheduler, name, policies) VALUES (?, ?, ?::jsonb)",
        scheduler,
        name,
        POLICIES);
  }

  /** Sets a job's columns, given as SQL. */
  public void setJob(String name, String assignments) {
    execute(
        "UPDATE muster_jobs SET " + assignments + " WHERE scheduler = ? AND name = ?",
        scheduler,
        name);
  }

  /** An open run that was planned that long ago. */
  public long run(String job, String age) {
    long id =
        execute(
            """
        WITH job AS (UPDATE muster_jobs SET last_number = last_number + 1 WHERE scheduler = ? AND name = ? RETURNING *)
        INSERT INTO muster_runs (scheduler, job, number, state, cause, planned, due_at, started_at)
        SELECT scheduler, name, last_number, 'running', 'schedule', true, at, at
        FROM job, (SELECT now() - ?::interval AS at) a RETURNING id""",
            scheduler,
            job,
            age);
    execute(
        "INSERT INTO muster_tasks (run_id, kind, name, state) VALUES (?, 'plan', '(plan)', 'succeeded')",
        id);
    return id;
  }

  /** Makes the job a queue, and returns its run. */
  public long queue(String job) {
    setJob(
        job, "policies = policies || '{\"keep_ms\": 86400000, \"per_group\": 1, \"hold\": false}'");
    return execute(
        """
        INSERT INTO muster_runs (id, scheduler, job, number, state, cause, planned, started_at) OVERRIDING SYSTEM VALUE
        VALUES (?, ?, ?, 1, 'running', 'call', true, now() - interval '5min') RETURNING id""",
        QueueIds.run(scheduler, job),
        scheduler,
        job);
  }

  /** Closes a run that long after its start, storing its counts as the leader does. */
  public void close(long run, String state, String after) {
    execute(
        """
        UPDATE muster_runs r SET state = ?, finished_at = started_at + ?::interval,
          (succeeded_tasks, failed_tasks, cancelled_tasks) = (
            SELECT count(*) FILTER (WHERE state = 'succeeded' AND kind = 'work'),
                   count(*) FILTER (WHERE state = 'failed'), count(*) FILTER (WHERE state = 'cancelled')
            FROM muster_tasks WHERE run_id = r.id)
        WHERE id = ?""",
        state,
        after,
        run);
  }

  public long waiting(long run, String name) {
    return execute(
        "INSERT INTO muster_tasks (run_id, name, payload) VALUES (?, ?, 'secret payload') RETURNING id",
        run,
        name);
  }

  /**
   * A task claimed that many seconds into its run, and ended at {@code to} unless it is running.
   */
  public long task(long run, String name, String state, String node, double from, double to) {
    return execute(
        """
        INSERT INTO muster_tasks (run_id, name, state, node, token, payload, claimed_at, finished_at)
        SELECT id, ?, ?, ?, 9, 'secret payload', started_at + ? * interval '1s', CASE WHEN ? THEN started_at + ? * interval '1s' END
        FROM muster_runs WHERE id = ? RETURNING id""",
        name,
        state,
        node,
        from,
        !state.equals("running"),
        to,
        run);
  }

  public long failed(long run, String name, String node, double from, double to, String error) {
    long id = task(run, name, "failed", node, from, to);
    execute(
        "UPDATE muster_tasks SET error = ?, failures = 1 WHERE run_id = ? AND id = ?",
        error,
        run,
        id);
    attempt(run, id, "failed", node, from, to, error);
    return id;
  }

  /** An attempt that did not succeed, with a stack trace if it has an error. */
  public void attempt(
      long run, long task, String outcome, String node, double from, double to, String error) {
    String trace =
        error == null
            ? null
            : error
                + "\n\tat com.example.Invoices.send(Invoices.java:42)\n\tat java.base/java.lang.Thread.run(Thread.java:840)\n";
    execute(
        """
        INSERT INTO muster_attempts
        SELECT id, ?, (SELECT count(*) FROM muster_attempts WHERE run_id = r.id AND task_id = ?), ?, ?,
               started_at + ? * interval '1s', started_at + ? * interval '1s', ?, ?
        FROM muster_runs r WHERE id = ?""",
        task,
        task,
        node,
        outcome,
        from,
        to,
        error,
        trace,
        run);
  }

  /** Makes the task one of a sweep over the table in database {@code shop}. */
  public void swept(
      long run, long task, String tableSchema, String table, long done, long total, long changed) {
    execute(
        "UPDATE muster_tasks SET database_name = 'shop', schema_name = ?, table_name = ? WHERE run_id = ? AND id = ?",
        tableSchema,
        table,
        run,
        task);
    execute(
        "INSERT INTO muster_reports VALUES (?, ?, 9, now(), ?, ?, ?)",
        run,
        task,
        done,
        total,
        changed);
  }

  /** Runs a statement, and returns its first value if it has one. */
  public long execute(String sql, Object... arguments) {
    try (Connection connection = pool.getConnection();
        var statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < arguments.length; i++) {
        statement.setObject(i + 1, arguments[i]);
      }
      return statement.execute() && statement.getResultSet().next()
          ? statement.getResultSet().getLong(1)
          : 0;
    } catch (SQLException e) {
      throw new IllegalStateException(database.name() + ": " + sql, e);
    }
  }
}
