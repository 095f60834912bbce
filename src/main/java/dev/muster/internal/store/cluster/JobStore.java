package dev.muster.internal.store.cluster;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.muster.internal.catalog.FixedTasks;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.WorkflowSource;
import dev.muster.internal.sql.Channel;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.SchedulerLock;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.store.run.RunStarts;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Texts;
import dev.muster.job.Job;
import dev.muster.queue.TaskQueue;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Job definitions: each member's own, and the one in force. */
public record JobStore(Sql sql) {
  private static final int MAX_FIXED_TASKS = 100;

  private static final String DEFINE =
      """
      INSERT INTO muster_jobs AS j (scheduler, name, policies)
      SELECT :scheduler, d.job, d.policies::jsonb FROM unnest(:jobs, :policies) d (job, policies)
      ON CONFLICT (scheduler, name) DO UPDATE
      SET removed = false, policies = CASE WHEN NOT muster_is_queue(j.policies) AND NOT muster_is_queue(excluded.policies)
                                           THEN j.policies ELSE excluded.policies END
      WHERE j.removed""";

  // A queue's run would hold up a job's runs for good, and a job's runs have no payloads to read.
  private static final String OF_ANOTHER_KIND =
      """
      SELECT d.job, d.queue FROM unnest(:jobs, :queueRuns, :areQueues::boolean[]) d (job, run, queue)
      WHERE CASE WHEN d.queue
        THEN (SELECT NOT muster_is_queue(policies) AND NOT removed FROM muster_jobs WHERE scheduler = :scheduler AND name = d.job)
        ELSE (SELECT true FROM muster_runs WHERE id = d.run) END
      LIMIT 1""";

  private static final String OPEN_QUEUES =
      """
      INSERT INTO muster_runs (id, scheduler, job, number, state, cause, planned, started_at) OVERRIDING SYSTEM VALUE
      SELECT d.run, :scheduler, d.job, 1, 'running', 'call', true, now()
      FROM unnest(:jobs, :queueRuns, :areQueues::boolean[]) d (job, run, queue)
      WHERE d.queue AND (SELECT true FROM muster_runs WHERE id = d.run AND scheduler = :scheduler AND job = d.job) IS NULL""";

  private static final String OFFER =
      """
      INSERT INTO muster_member_jobs AS o (member_id, scheduler, job, fires, schedule, policies, task_names)
      SELECT m.id, :scheduler, d.job, :fires, d.schedule, d.policies::jsonb,
             CASE WHEN d.policies::jsonb -> 'named' = 'true' THEN :taskNames::text[] END
      FROM unnest(:jobs, :schedules, :policies) d (job, schedule, policies), muster_members m
      WHERE m.id = :member
      ON CONFLICT (member_id, job) DO UPDATE SET fires = o.fires OR excluded.fires""";

  // The member that joined last wins. It is a function of who is alive, so nodes cannot fight.
  // A dead member that is still listed must not bring a removed job back.
  private static final String ADOPT_POLICIES =
      """
      UPDATE muster_jobs j SET policies = newest.policies
      FROM (SELECT DISTINCT ON (o.job) o.job, o.policies
            FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
            WHERE o.scheduler = :scheduler ORDER BY o.job, m.joined_at DESC, m.id DESC) newest
      WHERE j.scheduler = :scheduler AND j.name = newest.job AND NOT j.removed AND j.policies <> newest.policies""";

  private static final String ADOPT_SCHEDULES =
      """
      UPDATE muster_jobs j SET schedule = newest.schedule, scheduled_at = clock_timestamp()
      FROM (SELECT DISTINCT ON (o.job) o.job, o.schedule
            FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
            WHERE o.scheduler = :scheduler AND o.fires ORDER BY o.job, m.joined_at DESC, m.id DESC) newest
      WHERE j.scheduler = :scheduler AND j.name = newest.job AND NOT j.removed
        AND CASE WHEN j.overridden_at IS NULL THEN j.schedule ELSE j.code_schedule END IS DISTINCT FROM newest.schedule""";

  private static final String PAUSE =
      """
      WITH changed AS (
        UPDATE muster_jobs SET paused = :paused WHERE scheduler = :scheduler AND name = :job AND NOT removed AND paused <> :paused)
      SELECT FROM muster_jobs WHERE scheduler = :scheduler AND name = :job AND NOT removed""";

  // The row stays, so that a job that comes back neither repeats a number nor a pruned firing.
  private static final String REMOVE =
      """
      WITH nodes AS (
        SELECT m.name FROM muster_member_jobs o JOIN muster_members m ON m.id = o.member_id
        WHERE o.scheduler = :scheduler AND o.job = :job AND m.heartbeat_at > now() - m.lease),
      cancelled AS (
        UPDATE muster_runs
        SET outcome = 'cancelled', reason = 'its job was removed', paused = false,
            stopping_since = coalesce(stopping_since, now()),
            state = CASE WHEN started_at IS NULL THEN 'cancelled' WHEN planned THEN 'running' ELSE 'planning' END,
            finished_at = CASE WHEN started_at IS NULL THEN now() END
        WHERE scheduler = :scheduler AND job = :job AND finished_at IS NULL AND NOT EXISTS (SELECT FROM nodes)),
      removed AS (
        UPDATE muster_jobs
        SET removed = true, paused = false, schedule = NULL, fired_schedule = NULL, next_fire_at = NULL,
            policies = policies || '{"on_finish": false}'
        WHERE scheduler = :scheduler AND name = :job AND NOT removed AND NOT EXISTS (SELECT FROM nodes))
      SELECT ARRAY(SELECT name FROM nodes ORDER BY name LIMIT 10) AS nodes
      FROM muster_jobs WHERE scheduler = :scheduler AND name = :job AND NOT removed""";

  /** Makes a job known, so that it can be triggered before any member has it. */
  public void define(JobDefinition job) {
    bind(
            sql.statement(SchedulerStore.CREATE, SchedulerLock.TAKE, DEFINE, OPEN_QUEUES),
            ofTheSameKind(List.of(job)))
        .write();
  }

  /** Makes a queue known that has tasks and no member yet. It gets the default policies. */
  public void defineQueue(String name) {
    define(
        new JobDefinition(
            TaskQueue.of(name, String.class).job((task, payload) -> {}).build(), List.of()));
  }

  /** Says that a member can handle the jobs, and starts the runs that were waiting for that. */
  public void offer(long member, Collection<JobDefinition> jobs, boolean fires) {
    bind(
            new RunStarts(sql)
                .after(
                    jobs.stream().map(d -> d.job().name()).toList(),
                    DEFINE,
                    OPEN_QUEUES,
                    OFFER,
                    ADOPT_POLICIES,
                    ADOPT_SCHEDULES,
                    Channel.SEND_DUTY),
            ofTheSameKind(jobs))
        .bind("member", member)
        .bind("fires", fires)
        .write();
  }

  /** Brings the definitions in line with the members that are left. False if the term is over. */
  public boolean adopt(long term) {
    return sql.statement(SchedulerLock.TAKE_AS_LEADER, ADOPT_POLICIES, ADOPT_SCHEDULES)
        .bind("term", term)
        .writeIfOwner();
  }

  /** False if there is no such job. */
  public boolean setPaused(String job, boolean paused) {
    return sql.statement(SchedulerLock.TAKE, Channel.SEND_WORK, Channel.SEND_DUTY, PAUSE)
        .bind("job", job)
        .bind("paused", paused)
        .write();
  }

  /** Returns the live nodes that prevented the removal; empty if there is no such job. */
  public Optional<List<String>> remove(String job) {
    return sql.statement(SchedulerLock.TAKE, Channel.SEND_DUTY, REMOVE)
        .bind("job", job)
        .writeFirst(row -> Columns.texts(row, "nodes"));
  }

  public boolean isQueue(String job) {
    return sql.statement(
            "SELECT FROM muster_jobs WHERE scheduler = :scheduler AND name = :job AND muster_is_queue(policies)")
        .bind("job", job)
        .read();
  }

  /** The names of the scheduler's jobs, for a message. */
  public List<String> names() {
    return sql.statement(
            "SELECT name FROM muster_jobs WHERE scheduler = :scheduler AND NOT removed ORDER BY name LIMIT 20")
        .read(row -> row.getString(1));
  }

  private Collection<JobDefinition> ofTheSameKind(Collection<JobDefinition> jobs) {
    List<String> clashes =
        bind(sql.statement(OF_ANOTHER_KIND), jobs)
            .readByIndex(
                row ->
                    (row.getBoolean("queue")
                            ? "queue %s has the name of a job that is not a queue; rename it, or remove that job first"
                            : "job %s has the name of a queue; rename it, or remove the queue and wait until its tasks are pruned")
                        .formatted(Texts.quote(row.getString("job"))));
    if (!clashes.isEmpty()) {
      throw new IllegalStateException(clashes.get(0));
    }
    return jobs;
  }

  private SqlCall bind(SqlCall call, Collection<JobDefinition> jobs) {
    return call.bind(
            "queueRuns", Columns.longs(jobs, d -> QueueIds.run(sql.scheduler(), d.job().name())))
        .bind("areQueues", Columns.strings(jobs, d -> d.job().keepFinished().isPresent()))
        .bind("jobs", Columns.strings(jobs, d -> d.job().name()))
        .bind("schedules", Columns.strings(jobs, d -> d.job().schedule().orElse(null)))
        .bind("policies", Columns.strings(jobs, JobStore::policies))
        .bind(
            "taskNames", jobs.stream().flatMap(d -> d.taskNames().stream()).toArray(String[]::new));
  }

  /** What a leader without the job needs to know. */
  private static String policies(JobDefinition definition) {
    Job job = definition.job();
    return """
        {"overlap": "%s", "max_waiting": %s, "misfire": "%s", "max_missed": %s, "priority": %s,
         "stall_ms": %s, "deadline_ms": %s, "window": %s, "on_finish": %s, "named": %s, "shortest_ms": %s,
         "max_running": %s, "max_per_node": %s, "max_per_database": %s%s}"""
        .formatted(
            job.overlap().name(),
            job.overlap().maxWaiting(),
            job.misfire().name(),
            job.misfire().maxRuns(),
            job.priority(),
            job.stallTimeout().toMillis(),
            job.deadline().map(Duration::toMillis).orElse(null),
            job.window().map(window -> "\"" + window + "\"").orElse(null),
            job.onFinish().isPresent(),
            !definition.taskNames().isEmpty(),
            job.shortestPeriod().map(Duration::toMillis).orElse(null),
            job.maxRunning().orElse(0),
            job.maxRunningPerNode().orElse(0),
            job.maxRunningPerDatabase().orElse(0),
            job.keepFinished()
                .map(
                    age ->
                        ", \"keep_ms\": %s, \"per_group\": %s, \"hold\": %s"
                            .formatted(
                                age.toMillis(),
                                job.maxRunningPerGroup(),
                                job.holdsGroupOnFailure()))
                .orElseGet(
                    () -> definition.taskNames().isEmpty() ? fixedTasks(job) + steps(job) : ""));
  }

  /** A short fixed list is written as each run starts, which then needs no planning. */
  private static String fixedTasks(Job job) {
    if (!(job.tasks() instanceof FixedTasks fixed)
        || fixed.names().isEmpty()
        || fixed.names().size() > MAX_FIXED_TASKS) {
      return "";
    }
    return list("tasks", fixed.names());
  }

  private static String steps(Job job) {
    return job.tasks() instanceof WorkflowSource workflow
        ? list("steps", workflow.graph().names())
        : "";
  }

  private static String list(String key, List<String> names) {
    return names.stream()
        .map(name -> '"' + new String(JsonStringEncoder.getInstance().quoteAsString(name)) + '"')
        .collect(Collectors.joining(", ", ", \"" + key + "\": [", "]"));
  }
}
