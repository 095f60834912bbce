package dev.muster.internal.store.task;

import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.List;
import java.util.Optional;

/** Writes a run's plan. No task of it can be claimed before {@link #finish}. */
public record PlanStore(Sql sql) {
  private static final String INSERT =
      """
      WITH claim AS MATERIALIZED (
        SELECT FROM muster_tasks WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL FOR SHARE),
      run AS MATERIALIZED (SELECT gated, followed FROM muster_runs WHERE id = :run),
      added AS (
        INSERT INTO muster_tasks (run_id, arrived, kind, name, payload, database_name, schema_name, table_name, quoted_name,
                                  linked, due_at)
        SELECT :run, NULL, coalesce(n.kind, 'work'), n.name, n.payload, n.database_name, n.schema_name, n.table_name, n.quoted_name,
               CASE WHEN n.kind IS NULL THEN (SELECT followed FROM run) ELSE (SELECT followed OR gated FROM run WHERE followed IS NOT NULL) END,
               CASE WHEN n.kind IS NULL THEN (SELECT muster_held() FROM run WHERE gated) END
        FROM unnest(:kinds, :names, :payloads, :databases, :schemas, :tables, :quoted)
          n (kind, name, payload, database_name, schema_name, table_name, quoted_name)
        WHERE EXISTS (SELECT FROM claim)
        RETURNING id, name),
      estimated AS (
        INSERT INTO muster_reports (run_id, task_id, token, total)
        SELECT :run, a.id, 0, e.total::bigint FROM added a JOIN unnest(:names, :estimates) e (name, total) USING (name)
        WHERE cardinality(:estimates) > 0 AND e.total IS NOT NULL ON CONFLICT DO NOTHING)
      SELECT FROM claim""";

  private static final String DISCARD =
      """
      WITH claim AS MATERIALIZED (
        SELECT FROM muster_tasks WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL FOR SHARE),
      tasks AS (
        DELETE FROM muster_tasks WHERE EXISTS (SELECT FROM claim) AND ctid = ANY (ARRAY(
          SELECT ctid FROM muster_tasks WHERE run_id = :run AND id > :after AND id <> :task ORDER BY id LIMIT 10000))
        RETURNING id),
      reports AS (DELETE FROM muster_reports WHERE run_id = :run AND task_id = ANY (ARRAY(SELECT id FROM tasks)))
      SELECT max(id) FROM tasks HAVING count(*) > 0""";

  private static final String DUPLICATE =
      "SELECT name FROM muster_tasks WHERE run_id = :run AND kind = 'work' GROUP BY name HAVING count(*) > 1 LIMIT 1";

  private static final String MARK_PLANNED =
      """
      WITH planned AS (
        UPDATE muster_runs SET planned = true, state = 'running' WHERE id = :run AND state = 'planning' RETURNING gated, followed)
      SELECT pg_notify(:channel, 'duty') FROM planned WHERE gated OR followed""";

  private static final String RECORD_GRAPH =
      """
      UPDATE muster_runs SET graph = :graph::text[], gated = true WHERE id = :run AND EXISTS (
        SELECT FROM muster_tasks WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL FOR SHARE)
      RETURNING 1""";

  private static final String IS_STEP =
      "SELECT FROM muster_runs WHERE id = :run AND workflow_id IS NOT NULL";

  private static final String CLUSTER_THREADS =
      """
      SELECT coalesce(sum(m.threads), 0) FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
      WHERE o.scheduler = :scheduler AND o.job = :job AND m.state <> 'draining'""";

  private static final String REPLACE_PAYLOAD =
      """
      UPDATE muster_tasks SET payload = :payload
      WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL RETURNING 1""";

  /** Removes what an earlier attempt wrote. */
  public void discard(ClaimKey plan) {
    List<Long> last = List.of(0L);
    while (!last.isEmpty()) {
      last =
          plan.bindTo(sql.statement(SqlCall.BY_INDEX, DISCARD))
              .bind("after", last.get(0))
              .write(row -> row.getLong(1));
    }
  }

  /** False if the claim is lost. */
  public boolean insert(ClaimKey plan, List<NewTask> tasks) {
    return NewTask.bindAll(plan.bindTo(sql.statement(SqlCall.BY_INDEX, INSERT)), tasks).write();
  }

  /** Completes the plan of a task that was queued without all of it. False if the claim is lost. */
  public boolean replacePayload(ClaimKey key, String payload) {
    return key.bindTo(sql.statement(SqlCall.BY_INDEX, REPLACE_PAYLOAD))
        .bind("payload", payload)
        .write();
  }

  /** A name that the plan holds twice. */
  public Optional<String> duplicate(long run) {
    return sql.statement(DUPLICATE).bind("run", run).readByIndex(row -> row.getString(1)).stream()
        .findFirst();
  }

  /**
   * Inserts the last tasks, completes the planning task and opens the queue. False if the claim is
   * lost.
   */
  public boolean finish(ClaimKey plan, List<NewTask> tasks) {
    SqlCall call =
        sql.statement(
            SqlCall.BY_INDEX, INSERT, CommitStore.COMPLETE, MARK_PLANNED, Channel.SEND_WORK);
    return NewTask.bindAll(plan.bindTo(call), tasks).bind("result", null).writeIfOwner();
  }

  /** The threads of the members that can take the job's tasks. */
  public int clusterThreads(String job) {
    return sql.statement(CLUSTER_THREADS).bind("job", job).read(row -> row.getInt(1)).get(0);
  }

  public boolean isStep(long run) {
    return sql.statement(IS_STEP).bind("run", run).read();
  }

  /** Makes the run a workflow's, whose tasks stand for these steps. False if the claim is lost. */
  public boolean recordGraph(ClaimKey plan, StepGraph graph) {
    return plan.bindTo(sql.statement(SqlCall.BY_INDEX, RECORD_GRAPH))
        .bind("graph", graph.stored())
        .write();
  }
}
