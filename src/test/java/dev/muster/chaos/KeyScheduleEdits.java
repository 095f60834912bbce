package dev.muster.chaos;

import dev.muster.admin.Admin;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Job;
import dev.muster.job.MisfirePolicy;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.Schedule;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;

/**
 * Keys whose schedules are edited while leaders die. All their schedules have the same fire times.
 */
final class KeyScheduleEdits {
  /**
   * Each key's payload is the first fire time that is checked, and its last schedule has an end.
   */
  static final String VIOLATIONS =
      """
      SELECT s.key, firing, 'was enqueued', count(t.id), 'times:', array_agg(t.state)
      FROM muster.muster_schedules s
      CROSS JOIN generate_series(s.payload::timestamptz, coalesce(substring(s.schedule FROM 'until (\\S+)')::timestamptz, s.last_fire_at), '2 s') firing
      LEFT JOIN muster.muster_tasks t ON t.run_id = s.run_id AND t.name = s.key AND t.fire_at = firing
      WHERE s.key <> 'unreadable' GROUP BY s.key, firing HAVING count(t.id) <> 1 OR bool_or(t.state = 'cancelled')
      UNION ALL
      SELECT key, now(), 'was enqueued', 0, 'times', NULL FROM unnest('{plain,grouped,paused}'::text[]) key
      WHERE NOT EXISTS (SELECT FROM muster.muster_tasks WHERE fired AND name = key AND state = 'succeeded')""";

  private static final TaskQueue<String> QUEUE = TaskQueue.of("keyed", String.class);
  private static final List<String> KEYS = List.of("plain", "grouped", "paused");

  private KeyScheduleEdits() {}

  static Job.Builder job() {
    return QUEUE
        .job((task, payload) -> {})
        .overlap(OverlapPolicy.queue(10_000))
        .misfire(MisfirePolicy.catchUp(10_000))
        .stallTimeout(Duration.ofSeconds(5));
  }

  /** Puts the schedules, and one that cannot be read. */
  static void begin(Servers servers) {
    servers.administer(
        admin -> {
          for (String key : KEYS) {
            admin.putSchedule(QUEUE.task("infinity").key(key), ScheduleEdits.CODE);
            // Read after the put, which may take seconds on a busy machine.
            Instant first = admin.findSchedule(QUEUE, key).orElseThrow().nextFiring().orElseThrow();
            QueuedTask task = QUEUE.task(first.toString()).key(key);
            admin.putSchedule(key.equals("grouped") ? task.group("all") : task, ScheduleEdits.CODE);
          }
          return admin.putSchedule(QUEUE.task("infinity").key("unreadable"), ScheduleEdits.CODE);
        });
    servers.query(
        "own",
        "UPDATE muster.muster_schedules SET schedule = 'never' WHERE key = 'unreadable' RETURNING key");
  }

  static void edit(Admin admin, List<Schedule> alike, Random random) {
    for (String key : KEYS) {
      int choice = random.nextInt(alike.size() + 1);
      admin.changeSchedule(
          QUEUE, key, choice < alike.size() ? alike.get(choice) : ScheduleEdits.CODE);
    }
    if (random.nextBoolean()) {
      admin.pauseSchedule(QUEUE, "paused");
    } else {
      admin.resumeSchedule(QUEUE, "paused");
    }
  }

  /** Gives each schedule an end, and waits until it has fired all that it owes. */
  static void end(Servers servers) {
    servers.administer(
        admin -> {
          Schedule ending = ScheduleEdits.CODE.endingAt(admin.cluster().now().plusSeconds(4));
          KEYS.forEach(key -> admin.changeSchedule(QUEUE, key, ending));
          admin.resumeSchedule(QUEUE, "paused");
          return true;
        });
    TestCluster.await(
        "the keys' last firings",
        () ->
            servers
                .query(
                    "own",
                    "SELECT key FROM muster.muster_schedules WHERE key <> 'unreadable' AND isfinite(due_at)")
                .isEmpty());
  }
}
