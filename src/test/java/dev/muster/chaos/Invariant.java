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
        AND NOT (r.state = 'failed' AND NOT r.planned)
      UNION ALL
      SELECT job, id, concat_ws(' ', state, reason) FROM muster.muster_runs r
      WHERE state IN ('failed', 'cancelled') AND job NOT LIKE 'release%%'
        AND NOT EXISTS (SELECT FROM muster.muster_tasks WHERE run_id = r.id AND losses >= 5)"""
          .formatted(String.join(",", Workload.TASKS))),
  /**
   * And a success is recorded by the task's owner, from the attempt that holds its token. A retry
   * wipes a failure.
   */
  ONE_OUTCOME_PER_TASK(
      """
      SELECT run, task, string_agg(state || ' by ' || writer, ', ') FROM ledger.outcomes GROUP BY run, task
      HAVING count(*) > 1 OR bool_or(state = 'succeeded' AND (was <> 'running' OR owner <> writer))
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
      SELECT unnest('{firing,opening,closing,locking,stepping,terms,outcomes,holds}'::text[])
      EXCEPT SELECT what FROM ledger.duties EXCEPT SELECT job FROM ledger.loads
      EXCEPT SELECT 'terms' FROM ledger.terms EXCEPT SELECT 'outcomes' FROM ledger.outcomes
      EXCEPT SELECT 'holds' FROM ledger.holds""");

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
