package dev.muster.queue;

import static dev.muster.fixture.TestCluster.await;

import dev.muster.TaskSchedulerManager;
import dev.muster.control.OnCluster;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;

/** A queue of text, on a cluster that is emptied after each test. */
abstract class OnQueue extends OnCluster {
  static final TaskQueue<String> MAIL = TaskQueue.of("mail", String.class);
  static final RetryPolicy AT_ONCE =
      RetryPolicy.attempts(3).withBackoff(Duration.ofMillis(1), Duration.ofMillis(1));

  /** The payloads whose handlers have returned, in that order. */
  final List<String> done = new CopyOnWriteArrayList<>();

  private final List<TaskSchedulerManager> started = new ArrayList<>();

  @AfterEach
  void closeNodes() {
    started.forEach(TaskSchedulerManager::close);
    started.clear();
    done.clear();
  }

  Job.Builder recording() {
    return MAIL.job((task, payload) -> done.add(payload));
  }

  TaskSchedulerManager node(String name, Job.Builder... jobs) {
    TaskSchedulerManager node =
        cluster.start(name, Stream.of(jobs).map(Job.Builder::build).toArray(Job[]::new));
    started.add(node);
    return node;
  }

  void awaitDone(int tasks) {
    await(tasks + " tasks to be done", () -> done.size() >= tasks);
  }

  long inState(String state) {
    return database.queryLong("SELECT count(*) FROM muster_tasks WHERE state = ?", state);
  }

  void awaitState(String state, long tasks) {
    await(tasks + " tasks to be " + state, () -> inState(state) == tasks);
  }

  /**
   * Has a task with a group and one without done, so the node has had its chance to take others.
   */
  void letTheNodeLook() {
    for (QueuedTask probe : List.of(MAIL.task("probe"), MAIL.task("probe").group("probe"))) {
      long id = admin.enqueue(probe).taskId();
      await(
          "the probe",
          () ->
              database.queryLong(
                      "SELECT count(*) FROM muster_tasks WHERE id = ? AND state = 'succeeded'", id)
                  == 1);
      done.remove("probe");
    }
  }

  static List<QueuedTask> many(int count, IntFunction<QueuedTask> task) {
    return IntStream.range(0, count).mapToObj(task).toList();
  }
}
