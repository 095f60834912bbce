package dev.muster.internal.store.queue;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Checks;
import dev.muster.queue.QueuedTask;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * A producer's statements. They may run in a caller's transaction, so they lock nothing but waiting
 * tasks, which claims pass over, and send no notification.
 */
public record EnqueueStore(Sql sql) {
  private static final int BATCH = 5_000;
  private static final int BATCH_CHARS = 4 << 20;

  static final String ANNOUNCE =
      """
      SELECT muster_announce_queue(:scheduler, :queue, :run) WHERE (
        SELECT muster_is_queue(policies) AND NOT removed FROM muster_jobs WHERE scheduler = :scheduler AND name = :queue) IS NOT TRUE""";

  private static final String ONE_NOW =
      """
      INSERT INTO muster_tasks (run_id, name, group_name, payload, enqueued_at, fire_at, trace)
      VALUES (:run, :queue, :group, :payload, statement_timestamp(), statement_timestamp(), :trace::text[])
      RETURNING id, 1, arrived::text, (
        SELECT muster_is_queue(policies) AND NOT removed FROM muster_jobs WHERE scheduler = :scheduler AND name = :queue)
        IS TRUE OR muster_announce_queue(:scheduler, :queue, :run)""";

  // A task that is dropped still locks the one that waits, which then cannot start before the
  // caller commits, and so sees what the caller wrote.
  private static final String MANY =
      """
      WITH waiting AS (
        INSERT INTO muster_tasks AS t (run_id, name, keyed, group_name, payload, enqueued_at, fire_at, due_at, trace)
        SELECT :run, coalesce(n.key, :queue), nullif(n.key IS NOT NULL, false), n.group_name, n.payload, statement_timestamp(),
               f.at, CASE WHEN f.at > statement_timestamp() THEN f.at END, :trace::text[]
        FROM unnest(:keys, :groups, :payloads, :ats, :delays) WITH ORDINALITY n (key, group_name, payload, at, delay, place),
             LATERAL (SELECT least(coalesce(n.at::timestamptz, statement_timestamp() + n.delay * interval '1 microsecond'),
                                   CASE WHEN :replaces THEN statement_timestamp() + :longestWait::interval END) AS at) f
        ORDER BY n.place
        ON CONFLICT ((run_id + 0), name, (CASE WHEN token = 0 AND fired IS NULL THEN 0 ELSE id END)) WHERE keyed AND state IN ('waiting', 'running')
        DO UPDATE SET arrived = excluded.arrived,
          payload = CASE WHEN :replaces THEN excluded.payload ELSE t.payload END,
          fire_at = CASE WHEN :replaces THEN least(excluded.fire_at, t.enqueued_at + :longestWait::interval) ELSE t.fire_at END,
          due_at = CASE WHEN NOT :replaces THEN t.due_at
                        WHEN excluded.due_at IS NOT NULL THEN least(excluded.due_at, t.enqueued_at + :longestWait::interval) END
        RETURNING id, xmax = 0 AS added)
      SELECT max(id), count(*) FILTER (WHERE added), pg_current_xact_id()::text FROM waiting""";

  private static final String CANCEL =
      """
      UPDATE muster_tasks SET state = 'cancelled', finished_at = statement_timestamp()
      WHERE run_id + 0 = :run AND name = :key AND keyed AND state IN ('waiting', 'running') AND owner_id IS NULL
      RETURNING 1""";

  /** The last task's id, how many tasks were new, and the transaction that holds them. */
  public record Added(long taskId, long tasks, String transaction) {}

  /** Tasks of one queue that one statement can take. */
  public record Batch(List<QueuedTask> tasks) {}

  /** Keeps their order. No key is twice in a batch, since a statement can write a row only once. */
  public static List<Batch> batches(Collection<QueuedTask> tasks) {
    List<Batch> batches = new ArrayList<>();
    List<QueuedTask> batch = new ArrayList<>();
    Set<String> keys = new HashSet<>();
    long chars = 0;
    for (QueuedTask task : tasks) {
      if (Checks.given("task", task).replacingWithin().isPresent() && task.key().isEmpty()) {
        throw new IllegalArgumentException(
            task + " is to replace another but has no key; give it one");
      }
      if (batch.isEmpty()
          || batch.size() >= BATCH
          || chars >= BATCH_CHARS
          || !task.queue().equals(batch.get(0).queue())
          || !task.replacingWithin().equals(batch.get(0).replacingWithin())
          || task.key().filter(keys::contains).isPresent()) {
        batch = new ArrayList<>();
        batches.add(new Batch(batch));
        keys = new HashSet<>();
        chars = 0;
      }
      batch.add(task);
      task.key().ifPresent(keys::add);
      chars += task.payload().length();
    }
    return batches;
  }

  public Added add(Batch batch) {
    return add(batch, new String[0]);
  }

  /** The trace's headers are names and values in turn. */
  public Added add(Batch batch, String[] trace) {
    List<QueuedTask> tasks = batch.tasks();
    QueuedTask first = tasks.get(0);
    SqlCall call =
        tasks.size() == 1 && first.key().isEmpty() && first.at().isEmpty() && first.after().isZero()
            ? sql.statement(ONE_NOW)
                .bind("group", QueueIds.group(first))
                .bind("payload", first.payload())
            : sql.statement(ANNOUNCE, MANY)
                .bind("keys", Columns.strings(tasks, task -> task.key().orElse(null)))
                .bind("groups", Columns.strings(tasks, QueueIds::group))
                .bind("payloads", Columns.strings(tasks, QueuedTask::payload))
                .bind("ats", Columns.strings(tasks, task -> task.at().orElse(null)))
                .bind(
                    "delays",
                    Columns.longs(tasks, task -> TimeUnit.MICROSECONDS.convert(task.after())))
                .bind("replaces", first.replacingWithin().isPresent())
                .bind("longestWait", first.replacingWithin().orElse(Duration.ZERO));
    call.bind("trace", trace.length == 0 ? null : trace)
        .bind("queue", first.queue())
        .bind("run", QueueIds.run(sql.scheduler(), first.queue()));
    return call.writeOrJoin(row -> new Added(row.getLong(1), row.getLong(2), row.getString(3)))
        .get(0);
  }

  /** Cancels the key's tasks that are not running. False if it had none. */
  public boolean cancel(String queue, String key) {
    SqlCall call =
        sql.statement(CANCEL).bind("run", QueueIds.run(sql.scheduler(), queue)).bind("key", key);
    return !call.writeOrJoin(row -> true).isEmpty();
  }
}
