package dev.muster.internal.store.task;

import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.sql.Connection;
import java.util.List;
import java.util.Optional;

/**
 * One task's completion or checkpoint, with the tasks that it added: in a transaction of its own,
 * or as the last write of a task transaction on Muster's database.
 */
public record CommitStore(Sql sql) {
  /** From here to the commit the task's row is locked, so a frozen owner is cut off quickly. */
  public static final String BEFORE_FENCE =
      "SELECT set_config('idle_in_transaction_session_timeout', '2s', true), set_config('enable_seqscan', 'off', true)";

  static final String COMPLETE =
      """
      WITH done AS (
        UPDATE muster_tasks SET state = 'succeeded', owner_id = NULL, finished_at = clock_timestamp(), error = NULL,
          result = :result, arrived = CASE WHEN linked THEN pg_current_xact_id() END
        WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL RETURNING linked)
      SELECT CASE WHEN count(*) = 0 THEN muster_lost() WHEN bool_or(linked) THEN pg_notify(:channel, 'duty') END FROM done""";

  static final String ADD =
      """
      WITH claim AS MATERIALIZED (
        SELECT kind, linked FROM muster_tasks WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL FOR SHARE),
      added AS (
        INSERT INTO muster_tasks (run_id, parent_id, kind, name, payload, database_name, schema_name, table_name, quoted_name,
                                  linked, due_at)
        SELECT :run, :task, coalesce(n.kind, 'work'), n.name, n.payload, n.database_name, n.schema_name, n.table_name, n.quoted_name,
               (SELECT linked FROM claim), -- a deferred plan's tasks are held as the first plan's were
               (SELECT muster_held() FROM claim WHERE kind = 'plan' AND (SELECT gated FROM muster_runs WHERE id = :run))
        FROM unnest(:kinds, :names, :payloads, :databases, :schemas, :tables, :quoted)
          n (kind, name, payload, database_name, schema_name, table_name, quoted_name)
        WHERE EXISTS (SELECT FROM claim)
        ON CONFLICT (parent_id, name) WHERE parent_id IS NOT NULL DO NOTHING
        RETURNING id, name),
      estimated AS (
        INSERT INTO muster_reports (run_id, task_id, token, total)
        SELECT :run, a.id, 0, e.total::bigint FROM added a JOIN unnest(:names, :estimates) e (name, total) USING (name)
        WHERE cardinality(:estimates) > 0 AND e.total IS NOT NULL ON CONFLICT DO NOTHING)
      SELECT CASE WHEN EXISTS (SELECT FROM claim) THEN pg_notify(:channel, 'work') ELSE muster_lost() END""";

  private static final String CHECKPOINT =
      """
      WITH claim AS MATERIALIZED (
        SELECT FROM muster_tasks WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL FOR SHARE),
      saved AS (
        INSERT INTO muster_checkpoints AS c (run_id, task_id, checkpoint) SELECT :run, :task, :checkpoint FROM claim
        ON CONFLICT (run_id, task_id) DO UPDATE SET checkpoint = excluded.checkpoint WHERE c.checkpoint = :previous
        RETURNING 1)
      SELECT muster_lost() WHERE NOT EXISTS (SELECT FROM saved)""";

  private static final String READ_CHECKPOINT =
      "SELECT checkpoint FROM muster_checkpoints WHERE run_id = :run AND task_id = :task";

  private static final String FORGET_LOSSES =
      "UPDATE muster_tasks SET losses = 0 WHERE run_id = :run AND id = :task AND token = :token AND owner_id IS NOT NULL";

  /** Commits on its own. False if the claim is lost. */
  public boolean write(Commit commit) {
    return call(sql, commit).writeIfOwner();
  }

  /** Writes into the task transaction, which its owner then commits. False if the claim is lost. */
  public boolean writeWithin(Connection transaction, Commit commit) {
    return call(sql.within(transaction), commit).inlineIfOwner();
  }

  /** As {@link #writeWithin}, and commits in the same round trip unless the claim is lost. */
  public boolean commitWithin(Connection transaction, Commit commit) {
    return call(sql.within(transaction), commit).then("COMMIT").inlineIfOwner();
  }

  /**
   * Queues tasks that were committed in another database's progress row. False if the claim is
   * lost.
   */
  public boolean add(ClaimKey key, List<NewTask> added) {
    return added.isEmpty() || NewTask.bindAll(key.bindTo(sql.statement(ADD)), added).writeIfOwner();
  }

  public Optional<String> checkpoint(ClaimKey key) {
    return key.bindTo(sql.statement(READ_CHECKPOINT)).readFirst(row -> row.getString(1));
  }

  /** A task that has made progress is not what killed its earlier owners. */
  public void forgetLosses(ClaimKey key) {
    key.bindTo(sql.statement(SqlCall.BY_INDEX, FORGET_LOSSES)).write();
  }

  private static SqlCall call(Sql on, Commit commit) {
    String fence = commit instanceof Commit.Completion ? COMPLETE : CHECKPOINT;
    SqlCall call =
        commit.added().isEmpty()
            ? on.statement(BEFORE_FENCE, fence)
            : NewTask.bindAll(on.statement(BEFORE_FENCE, ADD, fence), commit.added());
    if (commit instanceof Commit.Checkpoint checkpoint) {
      call.bind("checkpoint", checkpoint.value())
          .bind("previous", checkpoint.previous().orElse(null));
    }
    return commit
        .key()
        .bindTo(call)
        .bind("result", commit instanceof Commit.Completion done ? done.result() : null);
  }
}
