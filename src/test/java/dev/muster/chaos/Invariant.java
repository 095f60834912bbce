package dev.muster.chaos;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What must hold whatever the faults. Each lists its violations. */
enum Invariant {
  ONE_LEADER_PER_TERM {
    @Override
    Stream<String> violations(Servers servers, Timeline timeline) {
      Pattern claim = Pattern.compile("\\S+ (\\S+) +leads in term (\\d+)");
      Stream<String> announced =
          timeline.lines().stream()
              .map(claim::matcher)
              .filter(Matcher::matches)
              .map(line -> line.group(2) + " " + line.group(1));
      Map<String, Set<String>> terms =
          Stream.concat(announced, own(servers, "SELECT term, node FROM ledger.terms"))
              .collect(
                  Collectors.groupingBy(
                      pair -> pair.substring(0, pair.indexOf(' ')), Collectors.toSet()));
      return terms.values().stream().filter(leaders -> leaders.size() > 1).map(Object::toString);
    }
  },
  NO_WRITE_FROM_AN_OLD_TERM(
      """
      SELECT what, 'by', writer, 'in term', term, 'of', leader, 'at', at FROM ledger.duties
      WHERE writer IS DISTINCT FROM leader"""),
  ONE_RUN_PER_FIRING(
      """
      SELECT job, fire_time, array_agg(DISTINCT run) FROM ledger.visits
      GROUP BY job, fire_time HAVING count(DISTINCT run) > 1"""),
  NO_FIRING_LOST(
      """
      SELECT state, firing, 'came after', previous FROM (
        SELECT state, firing, lag(firing) OVER (ORDER BY firing) AS previous FROM muster.muster_runs WHERE job = 'ticking') r
      WHERE state = 'skipped' OR firing - previous <> interval '2 seconds'"""),

  EACH_KEYS_FIRING_ENQUEUED_ONCE(KeyScheduleEdits.VIOLATIONS),

  /** A run has visited all its tasks, or has failed for one that lost five owners. */
  NO_TASK_LOST(
      """
      SELECT r.job, r.id, 'never ran ' || task FROM muster.muster_runs r, unnest('{%s}'::text[]) task
      WHERE r.state = 'succeeded' AND r.job ~ '^(plain|locking|release)'
        AND (r.id, task) NOT IN (SELECT run, task FROM ledger.visits)
      UNION ALL
      SELECT r.job, r.id, concat_ws(' ', t.name, t.state, t.error)
      FROM muster.muster_runs r JOIN muster.muster_tasks t ON t.run_id = r.id
      WHERE r.finished_at IS NOT NULL AND t.state <> 'succeeded' AND r.job NOT LIKE 'release%%'
        AND NOT (r.state = 'failed' AND t.state = 'failed' AND t.losses >= 5)
        AND NOT (r.state = 'failed' AND NOT r.planned) AND coalesce(r.workflow_id, r.id) NOT IN (SELECT run FROM ledger.poisoned)
      UNION ALL
      SELECT job, id, concat_ws(' ', state, reason) FROM muster.muster_runs r
      WHERE state IN ('failed', 'cancelled') AND job NOT LIKE 'release%%'
        AND NOT EXISTS (SELECT FROM muster.muster_tasks WHERE run_id = r.id AND losses >= 5)
        AND coalesce(r.workflow_id, r.id) NOT IN (SELECT run FROM ledger.poisoned)"""
          .formatted(String.join(",", Workload.TASKS))),
  /**
   * And a success is recorded by the task's owner, from the attempt that holds its token. A retry
   * wipes a failure.
   */
  ONE_OUTCOME_PER_TASK(
      """
      SELECT run, task, string_agg(state || ' by ' || writer, ', ') FROM ledger.outcomes GROUP BY run, task
      HAVING count(*) > 1 OR bool_or(state = 'succeeded' AND (was <> 'running' OR owner <> writer) AND NOT (
        -- The leader ends a step's task, which no node claims, once the step's run has succeeded.
        token = 0 AND EXISTS (
          SELECT FROM muster.muster_tasks t JOIN muster.muster_runs s ON s.workflow_id = t.run_id AND s.job = t.name
          WHERE t.run_id = run AND t.id = task AND s.state = 'succeeded')))
      UNION ALL
      SELECT t.run_id, t.id, 'succeeded with a token that never ran'
      FROM muster.muster_tasks t JOIN muster.muster_runs r ON r.id = t.run_id
      WHERE r.job IN ('plain', 'locking') AND t.kind = 'work' AND t.state = 'succeeded'
        AND (t.run_id, t.name, t.token) NOT IN (SELECT run, task, token FROM ledger.visits)"""),
  TRANSACTIONS_APPLIED_ONCE {
    @Override
    Stream<String> violations(Servers servers, Timeline timeline) {
      String paid = String.join(",", Workload.TASKS) + "," + Workload.ADDED + "," + Workload.FINISH;
      return Stream.concat(
          own(
              servers,
              """
              SELECT run, task, 'is missing' FROM unnest(%s) run, unnest('{%s}'::text[]) task
              WHERE (run, task) NOT IN (SELECT run, task FROM ledger.effects)"""
                  .formatted(succeeded(servers, "paying"), paid)),
          both(
              servers,
              """
              SELECT run, task, step || ' applied ' || count(*) FROM ledger.effects GROUP BY run, task, step HAVING count(*) > 1
              UNION ALL
              SELECT r, 'stepping', 'has steps missing' FROM unnest(%s) r
              WHERE (SELECT count(*) FROM ledger.effects WHERE run = r) < 2 * %s"""
                  .formatted(succeeded(servers, "stepping"), Workload.STEPS)));
    }
  },
  NEEDS_MET_FIRST(
      "SELECT job, run, task, 'was claimed too early' FROM ledger.beginnings WHERE NOT met"),

  /** {@link #TRANSACTIONS_APPLIED_ONCE} finds those that were applied twice. */
  EVERY_STEP_TOOK_EFFECT {
    @Override
    Stream<String> violations(Servers servers, Timeline timeline) {
      Set<String> applied =
          both(servers, "SELECT run, task FROM ledger.effects").collect(Collectors.toSet());
      return Stream.concat(
          own(
                  servers,
                  """
                  SELECT s.id, task FROM muster.muster_runs w
                  CROSS JOIN (VALUES ('rate', 'rate'), ('meter', 'own'), ('meter', 'remote'), ('bill', 'own'), ('bill', 'remote'), ('sum', 'sum')) t (step, task)
                  LEFT JOIN muster.muster_runs s ON s.workflow_id = w.id AND s.job = 'flow-' || step
                  WHERE w.job = 'flow' AND w.state = 'succeeded'""")
              .filter(task -> !applied.contains(task)),
          own(
              servers,
              """
              SELECT run_id, 'summed up', result FROM muster.muster_tasks WHERE name = 'sum' AND state = 'succeeded'
                AND result IS DISTINCT FROM 'sum(own(rate()own())remote(rate()remote()))'"""));
    }
  },

  ROWS_SWEPT_ONCE {
    @Override
    Stream<String> violations(Servers servers, Timeline timeline) {
      return both(
          servers,
          """
          SELECT current_database(), id, runs FROM (SELECT id::text, runs FROM rows_a UNION ALL TABLE rows_b) r
          WHERE NOT runs @> %s OR cardinality(runs) <> (SELECT count(DISTINCT run) FROM unnest(runs) run)"""
              .formatted(succeeded(servers, "sweeping")));
    }
  },
  /**
   * Whatever was done to its table, a sweep that succeeded changed each row once. Only a detached
   * partition is excused, if the run lists it as unfinished and left it alone.
   */
  NO_FALSE_SUCCESS {
    @Override
    Stream<String> violations(Servers servers, Timeline timeline) {
      List<String> found = new ArrayList<>();
      for (String database : List.of("own", "remote")) {
        String excused =
            own(
                    servers,
                    """
                    SELECT run_id FROM muster.muster_swept_tables
                    WHERE database_name = '%s' AND quoted_name ~ 'detached_lower' AND unfinished IS NOT NULL"""
                        .formatted(database))
                .collect(Collectors.joining(",", "'{", "}'::bigint[]"));
        for (Alteration alteration : Alteration.values()) {
          found.addAll(
              servers.query(
                  database,
                  """
                  SELECT 'run', run, 'changed', count(*), 'rows of', current_database(), tableoid::regclass, times, 'times'
                  FROM %s, unnest(%s) run, cardinality(array_positions(runs, run)) times
                  WHERE times > 1 OR times = 0 AND NOT (tableoid = 'detached_lower'::regclass AND run = ANY (%s))
                  GROUP BY run, tableoid, times"""
                      .formatted(
                          alteration.table(), succeeded(servers, alteration.table()), excused)));
        }
      }
      return Stream.concat(
          found.stream(),
          both(
              servers,
              "SELECT 'run', run, 'changed', count(*), 'detached rows' FROM ledger.strays GROUP BY run"));
    }
  },
  /** Unless it lost five owners. A task that was rolled back is not in the ledger. */
  EACH_ENQUEUED_TASK_TOOK_EFFECT_ONCE(
      """
      SELECT number, 'took effect', count(h.place), 'times; committed:', bool_or(e.task IS NOT NULL)
      FROM ledger.enqueued e FULL JOIN ledger.handled h USING (number)
      WHERE NOT EXISTS (SELECT FROM muster.muster_tasks t WHERE t.id = e.task AND t.state = 'failed' AND t.losses >= 5 AND h.place IS NULL)
      GROUP BY number HAVING count(h.place) <> 1 OR bool_or(e.task IS NULL)"""),

  NO_ENQUEUED_TASK_PASSED_OVER("TABLE ledger.passed_over"),

  GROUPS_KEEP_THEIR_ORDER(
      """
      SELECT group_name, number, 'took effect after', previous FROM (
        SELECT group_name, number, lag(number) OVER (PARTITION BY group_name ORDER BY place) AS previous
        FROM ledger.enqueued JOIN ledger.handled USING (number) WHERE group_name IS NOT NULL) t
      WHERE previous > number"""),

  QUEUE_LIMITS_HOLD(
      """
      SELECT job, at, format('%%s running, and %%s in the group', running, in_group) FROM ledger.starts
      WHERE in_group > 1 OR job = 'limited' AND running > %s
      UNION ALL
      SELECT job, at, 'one too many started within ' || (at - earlier) FROM (
        SELECT job, at, lag(at, %2$s) OVER (ORDER BY at) AS earlier FROM ledger.starts WHERE job = 'limited') s
      WHERE at - earlier < '0.999 s'"""
          .formatted(Producers.MAX_RUNNING, Producers.STARTS_A_SECOND)),

  /** And no one takes a lock whose lease still runs. */
  LOCK_TOKENS_RISE(
      """
      SELECT earlier.token, 'came before ' || later.token FROM ledger.holds earlier, ledger.holds later
      WHERE earlier.got_at < later.asked_at AND earlier.token >= later.token
      UNION ALL SELECT token, 'was given twice' FROM ledger.holds GROUP BY token HAVING count(*) > 1
      UNION ALL SELECT token, 'was replaced with ' || remaining || ' left' FROM ledger.takeovers WHERE remaining > '0'"""),
  LIMITS_HOLD(
      "SELECT job, running FROM ledger.loads WHERE running > CASE job WHEN 'locking' THEN %s ELSE 1 END"
          .formatted(Workload.LIMIT)),
  /** Without this, a trigger that no longer fires would pass for good behaviour. */
  THE_LEDGER_IS_KEPT(
      """
      SELECT unnest('{firing,opening,closing,locking,stepping,terms,outcomes,holds,free,limited,flow-bill,flow-sum}'::text[])
      EXCEPT SELECT what FROM ledger.duties EXCEPT SELECT job FROM ledger.loads
      EXCEPT SELECT 'terms' FROM ledger.terms EXCEPT SELECT 'outcomes' FROM ledger.outcomes
      EXCEPT SELECT 'holds' FROM ledger.holds EXCEPT SELECT job FROM ledger.starts EXCEPT SELECT job FROM ledger.beginnings""");

  private final String query;

  Invariant() {
    this(null);
  }

  Invariant(String query) {
    this.query = query;
  }

  Stream<String> violations(Servers servers, Timeline timeline) {
    return own(servers, query);
  }

  private static Stream<String> own(Servers servers, String sql) {
    return servers.query("own", sql).stream();
  }

  private static Stream<String> both(Servers servers, String sql) {
    return Stream.concat(own(servers, sql), servers.query("remote", sql).stream());
  }

  private static String succeeded(Servers servers, String job) {
    return own(
            servers,
            "SELECT id FROM muster.muster_runs WHERE state = 'succeeded' AND job = '" + job + "'")
        .collect(Collectors.joining(",", "'{", "}'::bigint[]"));
  }
}
