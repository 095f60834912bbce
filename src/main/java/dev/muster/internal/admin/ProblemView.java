package dev.muster.internal.admin;

import dev.muster.admin.JobProblem;
import dev.muster.admin.JobProblem.Kind;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** Finds what is wrong with a scheduler's jobs. It reads no more for a long queue or history. */
public record ProblemView(Sql sql) {
  private static final Duration OVERDUE = Duration.ofMinutes(5);
  private static final Duration SHORTEST_TOO_LONG = Duration.ofMinutes(10);
  private static final Duration BACKLOG = Duration.ofMinutes(15);
  private static final int MAX_COUNTED = 1_000;
  private static final int TIMES_USUAL = 3;
  private static final int MAX_ERROR = 300;

  private static final String RULES =
      "SELECT job, kind, extract(epoch FROM allowed) AS allowed FROM muster_alert_rules WHERE scheduler = :scheduler";

  /**
   * The run that decides whether job {@code j} is failing, which it is unless that run succeeded. A
   * retry does not undo a failure before it succeeds, and a backfill of another day never does.
   */
  static final String DECIDING_RUN =
      """
      SELECT * FROM muster_runs d
      WHERE scheduler = :scheduler AND job BETWEEN j.name AND j.name AND number IS NOT NULL AND NOT pruning
        AND (state = 'failed' OR state = 'succeeded' AND backfill IS NULL
          OR state <> 'succeeded' AND retries > 0 AND (SELECT failed_at FROM muster_rests WHERE run_id = d.id) IS NOT NULL)
      ORDER BY job DESC, number DESC LIMIT 1""";

  /** Why the failed run {@code r} failed. */
  public static final String ERROR =
      """
      coalesce((SELECT CASE WHEN r.graph IS NOT NULL AND kind = 'work' AND strpos(error, '''' || name || '''') = 0
                            THEN 'step ''' || name || ''': ' ELSE '' END || left(error, 1000)
                FROM muster_tasks WHERE run_id = r.id AND state = 'failed' ORDER BY id LIMIT 1), r.reason,
               CASE WHEN r.cancelled_tasks > 0 THEN r.cancelled_tasks || ' of its tasks could not run' END)""";

  // A job whose nodes come only to call run() is without one most of the time.
  // A run's first task is claimed first, unless its tasks wait for steps.
  private static final String JOBS =
      """
      SELECT j.name, now() AS now, j.policies ->> 'window' AS daily_window, failed.*, longest.*, unclaimed.*, queue.*, waiting.id AS waiting_run,
             CASE WHEN NOT j.paused THEN extract(epoch FROM now() - least(
               CASE WHEN j.schedule IS NOT NULL AND j.next_fire_at < now() THEN j.next_fire_at END, waiting.due_at)) END AS late,
             NOT j.paused AND NOT EXISTS (
               SELECT FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
               WHERE o.scheduler = j.scheduler AND o.job = j.name AND m.state <> 'draining' AND m.heartbeat_at + m.lease > now())
             AND (j.schedule IS NOT NULL OR coalesce((
               SELECT cause <> 'call' OR (finished_at IS NULL AND NOT paused) FROM muster_runs
               WHERE scheduler = :scheduler AND job BETWEEN j.name AND j.name ORDER BY job DESC, id DESC LIMIT 1), true)) AS nodeless,
             CASE WHEN longest.took > 0 THEN (
               SELECT extract(epoch FROM max(finished_at - started_at - coalesce((SELECT idle FROM muster_rests WHERE run_id = id), '0')))
               FROM (SELECT id, started_at, finished_at FROM muster_runs
                     WHERE scheduler = :scheduler AND job BETWEEN j.name AND j.name AND state = 'succeeded'
                     ORDER BY job DESC, id DESC LIMIT 10) r) END AS usual
      FROM muster_jobs j
        LEFT JOIN LATERAL (
          SELECT id AS failed_run, number AS failed_number, state AS failed_state, %s AS error,
                 CASE WHEN graph IS NULL THEN failed_tasks END AS failed_tasks,
                 CASE WHEN state = 'failed' THEN finished_at ELSE (SELECT failed_at FROM muster_rests WHERE run_id = r.id) END AS failed_at
          FROM (%s) r WHERE state <> 'succeeded') failed ON true
        LEFT JOIN LATERAL (
          SELECT id, due_at FROM muster_runs
          WHERE scheduler = :scheduler AND job = j.name AND finished_at IS NULL AND number IS NULL AND due_at < now() AND NOT paused
            AND backfill IS NULL
          ORDER BY due_at LIMIT 1) waiting ON true
        LEFT JOIN LATERAL (
          SELECT id AS longest_run, number AS longest_number,
                 extract(epoch FROM now() - started_at - coalesce((SELECT idle FROM muster_rests WHERE run_id = id), '0')) AS took
          FROM muster_runs
          WHERE scheduler = :scheduler AND job = j.name AND finished_at IS NULL AND state <> 'waiting' AND NOT paused AND NOT j.paused
            AND NOT muster_is_queue(j.policies)
          ORDER BY took DESC LIMIT 1) longest ON true
        LEFT JOIN LATERAL (
          SELECT id AS unclaimed_run, number AS unclaimed_number,
                 extract(epoch FROM now() - started_at - coalesce((SELECT idle FROM muster_rests WHERE run_id = id), '0')) AS unclaimed_for
          FROM muster_runs r
          WHERE scheduler = :scheduler AND job = j.name AND finished_at IS NULL AND state <> 'waiting' AND NOT paused AND NOT j.paused
            AND NOT muster_is_queue(j.policies) AND outcome IS NULL AND backfill IS NULL AND (
              SELECT state = 'waiting' AND token = 0 AND (kind = 'plan' OR NOT r.gated AND r.graph IS NULL)
              FROM muster_tasks WHERE run_id = r.id ORDER BY id LIMIT 1)
          ORDER BY unclaimed_for DESC LIMIT 1) unclaimed ON true
        LEFT JOIN LATERAL (
          SELECT r.id AS queue_run, last.*,
                 (SELECT count(*) FROM (SELECT FROM muster_tasks WHERE run_id = r.id AND state = 'failed' ORDER BY id LIMIT 1000) f) AS dead,
                 CASE WHEN NOT r.paused AND NOT j.paused THEN extract(epoch FROM now() - least(
                   (SELECT greatest(fire_at, enqueued_at) FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NULL ORDER BY id LIMIT 1),
                   (SELECT due_at FROM muster_tasks WHERE run_id + 0 = r.id AND state = 'waiting' AND due_at IS NOT NULL
                    ORDER BY due_at LIMIT 1))) END AS waited
          FROM muster_runs r LEFT JOIN LATERAL (
            SELECT finished_at AS dead_at, left(error, 1000) AS dead_error FROM muster_tasks
            WHERE run_id = r.id AND state = 'failed' ORDER BY id DESC LIMIT 1) last ON true
          WHERE muster_is_queue(j.policies) AND r.scheduler = :scheduler AND r.job = j.name AND r.finished_at IS NULL
          ORDER BY r.id DESC LIMIT 1) queue ON true
      WHERE j.scheduler = :scheduler AND NOT j.removed"""
          .formatted(ERROR, DECIDING_RUN);

  private static final String SUCCESSES =
      """
      SELECT finished_at, extract(epoch FROM finished_at - started_at - coalesce((SELECT idle FROM muster_rests WHERE run_id = id), '0')) AS took
      FROM muster_runs WHERE scheduler = :scheduler AND job BETWEEN :job AND :job AND state = 'succeeded'
      ORDER BY job DESC, id DESC LIMIT 10""";

  /** A problem as it was found. */
  public record Found(
      Kind kind, String job, OptionalLong runId, String text, Optional<Instant> failedAt)
      implements JobProblem {
    Found(Kind kind, String job, OptionalLong runId, String text) {
      this(kind, job, runId, text, Optional.empty());
    }
  }

  private record Facts(
      String name,
      OptionalLong failedRun,
      long failedNumber,
      Optional<String> failedState,
      Optional<Instant> failedAt,
      long failedTasks,
      Optional<String> error,
      OptionalLong waitingRun,
      Optional<Duration> late,
      OptionalLong longestRun,
      long longestNumber,
      Optional<Duration> took,
      Optional<Duration> usual,
      OptionalLong unclaimedRun,
      long unclaimedNumber,
      Optional<Duration> unclaimedFor,
      boolean nodeless,
      Instant now,
      Optional<String> dailyWindow,
      OptionalLong queueRun,
      long dead,
      Optional<Instant> deadAt,
      Optional<String> deadError,
      Optional<Duration> waited) {
    /** How much of the time that ended then lay inside the job's window. */
    Duration inWindow(Duration time, Instant end) {
      return Standing.window(dailyWindow)
          .map(window -> OpenHours.within(window, end.minus(time), end))
          .orElse(time);
    }
  }

  private record Success(Instant finishedAt, Duration took) {}

  /** The rules in force: a job's own come before those for every job. */
  public record Rules(Map<List<Object>, AlertRule> byJobAndKind) {
    public Optional<Duration> allowed(String job, Kind kind, Optional<Duration> otherwise) {
      AlertRule rule =
          byJobAndKind.getOrDefault(List.of(job, kind), byJobAndKind.get(List.of("", kind)));
      return rule == null ? otherwise : rule.allowed();
    }

    public boolean watches(String job, Kind kind) {
      return allowed(job, kind, Optional.of(Duration.ZERO)).isPresent();
    }
  }

  /** The stored rules, of which the given ones replace those for the same job and kind. */
  public Rules rules(List<AlertRule> given) {
    Map<List<Object>, AlertRule> all = new HashMap<>();
    Stream.concat(
            sql.statement(RULES).read(Rows.<AlertRule>of(AlertRule.class)).stream(), given.stream())
        .forEach(rule -> all.put(List.of(rule.job(), rule.kind()), rule));
    return new Rules(all);
  }

  public List<Found> read(Rules rules) {
    List<Facts> jobs = sql.statement(ViewPlans.BY_INDEX, JOBS).write(Rows.of(Facts.class));
    Stream<Optional<Found>> ofNewQueues =
        new QueueView(sql)
            .announced().stream()
                .map(
                    queue ->
                        Optional.of(
                            new Found(
                                Kind.NO_NODE,
                                queue,
                                OptionalLong.empty(),
                                "no live node has the job")));
    Stream<Optional<Found>> ofJobs =
        jobs.stream()
            .flatMap(
                job ->
                    Stream.of(
                        failed(job),
                        overdue(job, rules).or(() -> unclaimed(job, rules)),
                        tooLong(job, rules),
                        backlog(job, rules),
                        nodeless(job)));
    return Stream.concat(ofJobs, ofNewQueues)
        .flatMap(Optional::stream)
        .filter(problem -> rules.watches(problem.job(), problem.kind()))
        .sorted(Comparator.comparing(Found::kind).thenComparing(Found::job))
        .toList();
  }

  /** The words for a failed run. */
  public static String failure(long number, long failedTasks, Optional<String> error) {
    return "run #"
        + number
        + " failed"
        + (failedTasks > 1 ? " in " + Wording.count(failedTasks, "task") + ", first with" : "")
        + error.map(text -> ": " + Texts.cut(text, MAX_ERROR)).orElse("");
  }

  private static Optional<Found> failed(Facts job) {
    if (job.dead() > 0) {
      String text =
          (job.dead() == MAX_COUNTED ? "at least " : "")
              + Wording.count(job.dead(), "task")
              + " failed for good"
              + (job.dead() > 1 ? ", the newest with" : "")
              + job.deadError().map(error -> ": " + Texts.cut(error, MAX_ERROR)).orElse("");
      return Optional.of(new Found(Kind.FAILED, job.name(), job.queueRun(), text, job.deadAt()));
    }
    return job.failedRun().isEmpty() || job.queueRun().isPresent()
        ? Optional.empty()
        : Optional.of(
            new Found(
                Kind.FAILED,
                job.name(),
                job.failedRun(),
                switch (job.failedState().orElseThrow()) {
                  case "failed" -> failure(job.failedNumber(), job.failedTasks(), job.error());
                  case "cancelled" ->
                      "run #" + job.failedNumber() + " failed, and its retry was cancelled";
                  default -> "run #" + job.failedNumber() + " failed, and its retry has not ended";
                },
                job.failedAt()));
  }

  private static Optional<Found> overdue(Facts job, Rules rules) {
    return past(job.late(), rules.allowed(job.name(), Kind.OVERDUE, Optional.of(OVERDUE)))
        .map(
            late ->
                new Found(
                    Kind.OVERDUE,
                    job.name(),
                    job.waitingRun(),
                    "a run was due " + late + " ago and has not started"));
  }

  private static Optional<Found> unclaimed(Facts job, Rules rules) {
    return pastInWindow(
            job, job.unclaimedFor(), rules.allowed(job.name(), Kind.OVERDUE, Optional.of(OVERDUE)))
        .map(
            waited ->
                new Found(
                    Kind.OVERDUE,
                    job.name(),
                    job.unclaimedRun(),
                    "run #%s has waited %s for its first task to start"
                        .formatted(job.unclaimedNumber(), waited)));
  }

  private Optional<Found> tooLong(Facts job, Rules rules) {
    Optional<Duration> longest =
        job.usual().map(time -> job.dailyWindow().isEmpty() ? time : longestInWindow(job));
    Optional<Duration> byHistory =
        longest.map(
            usual -> Collections.max(List.of(usual.multipliedBy(TIMES_USUAL), SHORTEST_TOO_LONG)));
    String usual =
        longest.map(time -> "; recent runs took up to " + Wording.spacedDuration(time)).orElse("");
    return pastInWindow(job, job.took(), rules.allowed(job.name(), Kind.TOO_LONG, byHistory))
        .map(
            took ->
                new Found(
                    Kind.TOO_LONG,
                    job.name(),
                    job.longestRun(),
                    "run #" + job.longestNumber() + " has been going for " + took + usual));
  }

  private Duration longestInWindow(Facts job) {
    return sql
        .statement(SUCCESSES)
        .bind("job", job.name())
        .readByIndex(Rows.<Success>of(Success.class))
        .stream()
        .map(run -> job.inWindow(run.took(), run.finishedAt()))
        .max(Comparator.naturalOrder())
        .orElse(Duration.ZERO);
  }

  private static Optional<Found> backlog(Facts job, Rules rules) {
    return pastInWindow(
            job, job.waited(), rules.allowed(job.name(), Kind.BACKLOG, Optional.of(BACKLOG)))
        .map(
            waited ->
                new Found(
                    Kind.BACKLOG,
                    job.name(),
                    job.queueRun(),
                    "its oldest task has been due for " + waited));
  }

  private static Optional<Found> nodeless(Facts job) {
    return job.nodeless()
        ? Optional.of(
            new Found(Kind.NO_NODE, job.name(), OptionalLong.empty(), "no live node has the job"))
        : Optional.empty();
  }

  /** As {@link #past}, for the part of the time until now that lay inside the job's window. */
  private static Optional<String> pastInWindow(
      Facts job, Optional<Duration> time, Optional<Duration> allowed) {
    return past(time.map(length -> job.inWindow(length, job.now())), allowed)
        .map(words -> job.dailyWindow().isPresent() ? words + " of its window" : words);
  }

  /** The time in words, if it is more than is allowed. */
  private static Optional<String> past(Optional<Duration> time, Optional<Duration> allowed) {
    return time.filter(length -> allowed.isPresent() && length.compareTo(allowed.get()) > 0)
        .map(Wording::spacedDuration);
  }
}
