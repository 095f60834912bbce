package dev.muster.internal.store;

import dev.muster.admin.QueueInfo;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import java.time.Duration;
import java.util.List;

/** Reads how much is waiting, from the queue's partial indexes. */
public final class QueueView {
  private static final String QUEUES =
      """
      SELECT r.job, count(*) FILTER (WHERE r.state = 'waiting' AND r.due_at <= now()) AS runs,
             sum(fresh.n + due.n) AS waiting, sum(running.n) AS running,
             extract(epoch FROM greatest('0', now() - min(
               CASE WHEN r.state = 'waiting' THEN r.due_at
                    ELSE least(due.first, CASE WHEN fresh.n > 0 THEN r.started_at END) END)
               FILTER (WHERE NOT r.paused AND NOT j.paused))) AS wait
      FROM muster_runs r JOIN muster_jobs j ON j.scheduler = r.scheduler AND j.name = r.job,
        LATERAL (SELECT count(*) AS n FROM muster_tasks
                 WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NULL) fresh,
        LATERAL (SELECT count(*) AS n, min(due_at) AS first FROM muster_tasks
                 WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NOT NULL) due,
        LATERAL (SELECT count(*) AS n FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'running') running
      WHERE r.scheduler = :scheduler AND r.finished_at IS NULL
      GROUP BY r.job ORDER BY r.job LIMIT 10000""";

  private final Sql sql;

  private record Line(
      String job, long waitingRuns, long waitingTasks, long runningTasks, Duration oldestWait)
      implements QueueInfo {}

  public QueueView(Sql sql) {
    this.sql = sql;
  }

  public List<QueueInfo> all() {
    return sql.statement(ViewPlans.BY_INDEX, QUEUES)
        .write(
            row ->
                new Line(
                    row.getString("job"),
                    row.getLong("runs"),
                    row.getLong("waiting"),
                    row.getLong("running"),
                    Columns.seconds(row, "wait")));
  }
}
