package dev.muster.internal.claim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.QueueStore;
import dev.muster.internal.store.task.TaskKind;
import dev.muster.job.Job;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a node asks next, given the answers so far. There is no database, thread or clock. */
class ClaimOrderTest {
  private static final Duration POLL = Duration.ofSeconds(1);
  private static final long MILLISECOND = 1_000_000;

  private final Map<String, JobDefinition> jobs = new HashMap<>();
  private final ClaimOrder order = new ClaimOrder(jobs, 4);
  private final List<QueueStore.RunRow> rows = new ArrayList<>();
  private long now;
  private long lastTask;

  @Test
  void triesANewRunWithoutAProbeAndResumesAfterItsLastTask() {
    open(1, job -> job);
    ClaimOrder.Take first = take(4);
    assertThat(first.request()).isEqualTo(new ClaimStore.Request(1, 0, 4, 4, true, true));
    grant(first, 4, true, 0);
    assertThat(next(0)).isEqualTo(new ClaimOrder.Rest(POLL.toNanos()));
    assertThat(take(2).request()).isEqualTo(new ClaimStore.Request(1, 4, 2, 2, true, true));
  }

  @Test
  void priorityComesFirstAndThenTheRunWithTheFewestClaims() {
    open(1, job -> job);
    open(2, job -> job);
    open(3, job -> job.priority(1));
    grant(take(1), 1, true, 0);
    ClaimOrder.Take urgent = take(1);
    assertThat(urgent.run().id()).isEqualTo(3);
    grant(urgent, 0, true, 0);
    probe(3, 0, null);
    List<Long> served = new ArrayList<>();
    for (int size : List.of(2, 1, 1, 1)) {
      ClaimOrder.Take take = take(size);
      served.add(take.run().id());
      grant(take, size, true, 0);
    }
    assertThat(served).containsExactly(1L, 2L, 2L, 1L);
  }

  @Test
  void aShortClaimIsProbedOnceAndATaskBehindTheCursorSendsItBack() {
    open(1, job -> job);
    grant(take(4), 3, true, 0);
    probe(1, 2, null);
    ClaimOrder.Take again = take(1);
    assertThat(again.request().cursor()).isZero();
    grant(again, 0, true, 0);
    assertThat(next(1)).isInstanceOf(ClaimOrder.Rest.class);
  }

  @Test
  void restsUntilATaskThatBacksOffIsDue() {
    open(1, job -> job);
    grant(take(4), 0, true, 0);
    probe(1, 0, Duration.ofMillis(30));
    assertThat(next(4)).isEqualTo(new ClaimOrder.Rest(30 * MILLISECOND));
    now += 30 * MILLISECOND;
    probe(1, 0, Duration.ZERO);
    assertThat(take(4).run().id()).isEqualTo(1);
  }

  @Test
  void claimsAheadOnlyForQuickTasksAndNotWhileALostOneWaitsForAThread() {
    open(1, job -> job);
    ClaimOrder.Take first = take(4);
    grant(first, 4, true, 0);
    first.run().measure(MILLISECOND);
    ClaimOrder.Take ahead = take(0);
    assertThat(ahead.request().size()).isEqualTo(200);
    grant(ahead, 200, false, 1);
    assertThat(next(0)).isInstanceOf(ClaimOrder.Rest.class);
    assertThat(take(1).request().size()).isEqualTo(1);
  }

  @Test
  void retriesDoNotKeepFreshTasksOut() {
    open(1, job -> job);
    grant(take(2), 2, false, 0);
    ClaimOrder.Take fresh = take(2);
    assertThat(fresh.request().takeDue()).isFalse();
    grant(fresh, 0, true, 0);
    assertThat(take(2).request().takeDue()).isTrue();
  }

  @Test
  void holdsOneTwiceLostTaskAtATime() {
    open(1, job -> job);
    ClaimOrder.Take first = take(1);
    ClaimStore.Claimed twiceLost = grant(first, 1, false, 2).get(0);
    assertThat(take(1).request().takeTwiceLost()).isFalse();
    order.released(first.run(), twiceLost, now);
    assertThat(take(1).request().takeTwiceLost()).isTrue();
  }

  @Test
  void aLimitOnTheNodeCapsTheClaimAndLetsOtherRunsPass() {
    open(1, job -> job.priority(1).maxRunningPerNode(2));
    open(2, job -> job);
    ClaimOrder.Take limited = take(4);
    assertThat(limited.request().size()).isEqualTo(2);
    ClaimStore.Claimed task = grant(limited, 2, true, 0).get(0);
    ClaimOrder.Take other = take(2);
    assertThat(other.run().id()).isEqualTo(2);
    assertThat(order.isOutranked(other.run())).isFalse();
    order.released(limited.run(), task, now);
    assertThat(take(2).request().size()).isEqualTo(1);
    assertThat(order.isOutranked(other.run())).isTrue();
  }

  @Test
  void saysOnceThatARunWhichItWorkedOnHasEnded() {
    open(1, job -> job);
    grant(take(4), 1, true, 0);
    List<QueueStore.Backlog> ended = List.of(new QueueStore.Backlog(1, 0, Optional.empty(), true));
    assertThat(order.probed(ended, now)).isTrue();
    assertThat(order.probed(ended, now)).isFalse();
  }

  @Test
  void aStreamOfHintsDoesNotKeepClaimsOut() {
    open(1, job -> job);
    List<Class<?>> steps = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      order.pollNow();
      steps.add(next(1).getClass());
    }
    assertThat(steps)
        .containsExactly(
            ClaimOrder.Poll.class,
            ClaimOrder.Take.class,
            ClaimOrder.Poll.class,
            ClaimOrder.Take.class);
  }

  private void open(long id, UnaryOperator<Job.Builder> settings) {
    String name = "job" + id;
    jobs.put(
        name,
        new JobDefinition(settings.apply(Job.named(name).handler(task -> {})).build(), List.of()));
    rows.add(
        new QueueStore.RunRow(
            Instant.EPOCH,
            id,
            UUID.randomUUID(),
            name,
            1,
            Instant.EPOCH,
            Map.of(),
            true,
            false,
            false,
            false,
            true));
    order.polled(rows, now, POLL);
  }

  private ClaimOrder.Step next(int freeThreads) {
    return order.next(now, new ClaimOrder.Free(freeThreads, 4), true);
  }

  private ClaimOrder.Take take(int freeThreads) {
    return (ClaimOrder.Take) next(freeThreads);
  }

  private void probe(long run, long lastFresh, Duration dueIn) {
    assertThat(next(1)).isEqualTo(new ClaimOrder.Probe(List.of(run)));
    order.probed(
        List.of(new QueueStore.Backlog(run, lastFresh, Optional.ofNullable(dueIn), false)), now);
  }

  private List<ClaimStore.Claimed> grant(
      ClaimOrder.Take take, int count, boolean fresh, int losses) {
    List<ClaimStore.Claimed> tasks =
        IntStream.range(0, count)
            .mapToObj(
                i ->
                    new ClaimStore.Claimed(
                        new ClaimKey(take.run().id(), ++lastTask, 1),
                        0,
                        losses,
                        fresh,
                        TaskKind.WORK,
                        "t",
                        null,
                        null,
                        null,
                        null,
                        null,
                        false))
            .toList();
    order.claimed(take, tasks, now);
    return tasks;
  }
}
