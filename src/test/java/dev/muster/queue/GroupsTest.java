package dev.muster.queue;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Order, turns and limits within and between groups. */
class GroupsTest extends OnQueue {
  @Test
  void eachGroupKeepsItsOrderThroughRetriesOnTwoNodes() {
    Map<String, List<Integer>> byGroup = new ConcurrentHashMap<>();
    QueueHandler<String> handler =
        (task, payload) -> {
          int number = Integer.parseInt(payload);
          if (number % 13 == 0 && task.attempt() == 1) {
            throw new IllegalStateException("once");
          }
          byGroup
              .computeIfAbsent(task.group().orElseThrow(), group -> new CopyOnWriteArrayList<>())
              .add(number);
          done.add(payload);
        };
    node("a", MAIL.job(handler).retry(AT_ONCE));
    node("b", MAIL.job(handler).retry(AT_ONCE));

    admin.enqueue(many(300, i -> MAIL.task("" + i).group("g" + i % 10)));
    many(100, i -> MAIL.task("" + (300 + i)).group("g" + i % 10)).forEach(admin::enqueue);

    awaitDone(400);
    assertThat(byGroup.values())
        .hasSize(10)
        .allSatisfy(numbers -> assertThat(numbers).hasSize(40).isSorted());
  }

  @Test
  void aLongGroupThatBacksOffDelaysNoOtherAndGoesOnWhenItsHeadIsCancelled() {
    admin.enqueue(MAIL.task("head").group("dead").key("head"));
    admin.enqueue(many(20_000, i -> MAIL.task("dead " + i).group("dead")));
    admin.enqueue(MAIL.task("other").group("other"));
    node(
        "a",
        MAIL.job(
                (task, payload) -> {
                  if (payload.equals("head")) {
                    throw new IllegalStateException("no answer");
                  }
                  done.add(payload);
                })
            .retry(RetryPolicy.attempts(2).withBackoff(Duration.ofHours(1), Duration.ofHours(1))));

    await("the head to fail", () -> admin.findTask(MAIL, "head").orElseThrow().failures() == 1);
    letTheNodeLook();
    assertThat(done).containsExactly("other");

    assertThat(admin.cancel(MAIL, "head")).isTrue();
    awaitDone(3);
    assertThat(List.copyOf(done).subList(1, 3)).containsExactly("dead 0", "dead 1");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTaskThatFailsForGoodHoldsItsGroupOnlyOnRequest(boolean hold) {
    AtomicBoolean mended = new AtomicBoolean();
    Job.Builder job =
        MAIL.job(
            (task, payload) -> {
              if (payload.equals("first") && !mended.get()) {
                throw new DoNotRetryException("refused");
              }
              done.add(payload);
            });
    node("a", hold ? job.holdGroupOnFailure() : job);
    admin.enqueue(List.of(MAIL.task("first").group("g"), MAIL.task("second").group("g")));
    awaitState("failed", 1);
    letTheNodeLook();
    awaitDone(hold ? 0 : 1);

    mended.set(true);
    admin.retryFailed("mail");

    awaitDone(2);
    assertThat(done).isEqualTo(hold ? List.of("first", "second") : List.of("second", "first"));
  }

  @Test
  void aDelayedTaskJoinsItsGroupsLineWhenItIsDue() {
    admin.enqueue(
        List.of(
            MAIL.task("last").group("g").after(Duration.ofMillis(2)),
            MAIL.task("second").group("g").after(Duration.ofMillis(1)),
            MAIL.task("first").group("g")));
    await(
        "all to be due",
        () -> database.queryBoolean("SELECT max(due_at) < now() FROM muster_tasks"));
    admin.enqueue(MAIL.task("after them").group("g"));

    node("a", recording());

    awaitDone(4);
    assertThat(done).containsExactly("first", "second", "last", "after them");
  }

  @Test
  void aGroupRunsUpToItsLimitAcrossNodes() {
    AtomicInteger running = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    CountDownLatch three = new CountDownLatch(3);
    QueueHandler<String> handler =
        (task, payload) -> {
          most.accumulateAndGet(running.incrementAndGet(), Math::max);
          three.countDown();
          three.await();
          task.transaction().createStatement().execute("SELECT pg_sleep(0.003)");
          running.decrementAndGet();
          done.add(payload);
        };
    node("a", MAIL.job(handler).maxRunningPerGroup(3));
    node("b", MAIL.job(handler).maxRunningPerGroup(3));

    admin.enqueue(many(100, i -> MAIL.task("" + i).group("g")));

    awaitDone(100);
    assertThat(most).hasValue(3);
  }

  @Test
  void aTaskThatCommitsLateGoesBeforeOneEnqueuedAfterThat() throws SQLException {
    node("a", recording());
    try (Connection slow = transaction()) {
      admin.within(slow).enqueue(MAIL.task("late").group("g"));
      admin.enqueue(many(3, i -> MAIL.task("beside").group("g")));
      awaitDone(3);
      slow.commit();
    }
    admin.enqueue(MAIL.task("after").group("g"));

    awaitDone(5);
    assertThat(done).endsWith("late", "after");
  }

  @ParameterizedTest
  @ValueSource(strings = {"queue", "group", "run"})
  void noPeriodHoldsMoreStartsThanTheRateLimit(String scope) {
    Duration period = Duration.ofMillis(200);
    for (String name : List.of("a", "b")) {
      node(
          name,
          switch (scope) {
            case "queue" -> recording().rateLimit(10, period);
            case "group" -> recording().maxRunningPerGroup(8).rateLimitPerGroup(10, period);
            default ->
                Job.named("run")
                    .tasks(plan -> IntStream.range(0, 40).forEach(i -> plan.add("t" + i)))
                    .rateLimit(10, period)
                    .handler(task -> done.add(task.name()));
          });
    }
    if (scope.equals("run")) {
      admin.trigger("run");
    } else {
      admin.enqueue(
          many(
              40,
              i -> scope.equals("group") || i % 2 == 0 ? MAIL.task("").group("g") : MAIL.task("")));
    }

    awaitDone(40);
    String spans =
        "SELECT min(span) * 1000 FROM (SELECT extract(epoch FROM claimed_at - lag(claimed_at, ?) OVER (ORDER BY claimed_at)) AS span FROM muster_tasks WHERE kind = 'work') t";
    assertThat(database.queryLong("SELECT floor((" + spans + "))", 10)).isGreaterThanOrEqualTo(199);
    assertThat(database.queryLong("SELECT floor((" + spans + "))", 1))
        .as("the shortest gap")
        .isGreaterThanOrEqualTo(16);
  }

  @Test
  void oneGroupsRateLimitDelaysNoOther() {
    node("a", recording().rateLimitPerGroup(1, Duration.ofHours(1)));

    admin.enqueue(many(6, i -> MAIL.task("" + i).group("g" + i / 2)));

    awaitDone(3);
    letTheNodeLook();
    assertThat(done).containsExactlyInAnyOrder("0", "2", "4");
  }
}
