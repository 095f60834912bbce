package dev.muster.internal.claim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.internal.runtime.Callbacks;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.store.task.BacklogStore;
import dev.muster.internal.store.task.ClaimKey;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.FeedStore;
import dev.muster.internal.store.task.LimitStore;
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
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a node asks next, given the answers so far. There is no database, thread or clock. */
class ClaimOrderTest {
  private static final Duration POLL = Duration.ofSeconds(1);
  private static final long MILLISECOND = 1_000_000;

  private final Map<String, JobDefinition> jobs = new HashMap<>();
  private final ClaimOrder order = new ClaimOrder(jobs, 4);
  private boolean polled;
  private long now;
  private long lastTask;

  @Test
  void triesANewRunWithoutAProbeAndResumesAfterItsLastTask() {
    open(1, job -> job);

    ClaimOrder.Take first = take(4);
    assertThat(request(first)).isEqualTo(new ClaimStore.Request(1, 0, BacklogStore.EARLIEST, 4));
    grant(first, 4, true, 0);

    assertThat(next(0)).isEqualTo(new ClaimOrder.Rest(POLL.toNanos()));
    assertThat(request(take(2))).isEqualTo(new ClaimStore.Request(1, 4, BacklogStore.EARLIEST, 2));
  }

  @Test
  void priorityComesFirstAndThenTheRunWithTheFewestClaims() {
    open(1, job -> job);
    open(2, job -> job);
    open(3, job -> job.priority(1));
    grant(take(1), 1, true, 0);
    ClaimOrder.Take urgent = take(1);
    assertThat(request(urgent).run()).isEqualTo(3);
    grant(urgent, 0, true, 0);
    probe(3, 0, null);

    List<Long> served = new ArrayList<>();
    for (int size : List.of(2, 1, 1, 1)) {
      ClaimOrder.Take take = take(size);
      served.add(request(take).run());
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
    assertThat(request(again).cursor()).isEqualTo(1);
    grant(again, 0, true, 0);

    assertThat(next(1)).isInstanceOf(ClaimOrder.Rest.class);
  }

  @Test
  void aTaskThatCommitsBehindTheFloorLowersIt() {
    open(1, job -> job);
    grant(take(4), 3, true, 0);
    probe(1, 0, null);

    poll(List.of(), List.of(new FeedStore.Arrival(1, false, null, 2, 2, Optional.empty())));

    assertThat(request(take(4)).cursor()).isEqualTo(1);
  }

  @Test
  void smallRunsShareAClaimAndEndWithoutAProbe() {
    poll(
        List.of(row(1, job -> job, 1, 1), row(2, job -> job, 2, 3), row(3, job -> job, 5, 8)),
        List.of());

    ClaimOrder.Take shared = take(4);
    assertThat(shared.requests()).extracting(ClaimStore.Request::size).containsExactly(1, 2, 1);
    ClaimStore.Claimed only = task(1, true, 0, null);
    order.claimed(
        shared,
        List.of(only, task(2, true, 0, null), task(2, true, 0, null), task(3, true, 0, null)),
        now);
    assertThat(order.takeEnded()).isEmpty();
    order.released(shared.runs().get(1L), List.of(only), now);

    assertThat(order.takeEnded()).containsExactly(1L);
    assertThat(order.takeEnded()).isEmpty();
    assertThat(take(1).requests()).extracting(ClaimStore.Request::run).containsExactly(3L);
  }

  @Test
  void restsUntilATaskThatBacksOffIsDue() {
    open(1, job -> job);
    grant(take(4), 0, true, 0);
    probe(1, 0, Duration.ofMillis(30));

    assertThat(next(4)).isEqualTo(new ClaimOrder.Rest(30 * MILLISECOND));
    now += 30 * MILLISECOND;
    probe(1, 0, Duration.ZERO);
    assertThat(request(take(4)).run()).isEqualTo(1);
  }

  @Test
  void claimsAheadOnlyForQuickTasksAndNotWhileALostOneWaitsForAThread() {
    open(1, job -> job);
    ClaimOrder.Take first = take(4);
    grant(first, 4, true, 0);
    first.runs().get(1L).measure(MILLISECOND);

    ClaimOrder.Take ahead = take(0);
    assertThat(request(ahead).size()).isEqualTo(200);
    grant(ahead, 200, false, 1);

    assertThat(next(0)).isInstanceOf(ClaimOrder.Rest.class);
    assertThat(request(take(1)).size()).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource({"4, 4", "104, 54"})
  void claimsAheadUnderALimitOnlyWhatNoThreadCouldUse(int limit, int size) {
    open(1, job -> job.maxRunning(limit));
    ((ClaimOrder.TakeLimited) next(4)).run().measure(MILLISECOND);

    assertThat(((ClaimOrder.TakeLimited) next(4)).request().size()).isEqualTo(size);
  }

  @Test
  void groupsTakeTurnsAndAFullOneRestsUntilItsTaskEnds() {
    open(1, job -> job.maxRunningPerDatabase(1));
    assertThat(next(1)).isInstanceOf(ClaimOrder.Survey.class);
    order.surveyed(
        1,
        new BacklogStore.Survey(
            Instant.EPOCH,
            List.of("eu", "us"),
            BacklogStore.PAST_ALL,
            Instant.EPOCH,
            Optional.empty()),
        now);
    ClaimOrder.TakeLimited first = (ClaimOrder.TakeLimited) next(1);
    ClaimStore.Claimed eu = task(1, true, 0, "eu");
    var waiting =
        List.of(new LimitStore.Standing(1, 2, 1, 0), new LimitStore.Standing(1, 2, 500, 0));
    order.claimed(first, new LimitStore.Grant(List.of(eu), 1, 0, waiting, first.count()), now);
    probe(1, 0, null);

    LimitStore.Groups second = ((ClaimOrder.TakeLimited) next(1)).groups();
    assertThat(second.names()).containsExactly("us");
    assertThat(second.floors()).containsExactly(499L);
    order.released(first.run(), List.of(eu), now);
    assertThat(((ClaimOrder.TakeLimited) next(1)).groups().names()).containsExactly("us", "eu");
  }

  @Test
  void retriesDoNotKeepFreshTasksOut() {
    open(1, job -> job);
    grant(take(2), 2, false, 0);

    ClaimOrder.Take fresh = take(2);
    assertThat(request(fresh).dueFrom()).isNull();
    grant(fresh, 0, true, 0);

    assertThat(request(take(2)).dueFrom()).isNotNull();
  }

  @Test
  void holdsOneTwiceLostTaskAtATime() {
    open(1, job -> job);
    ClaimOrder.Take first = take(1);
    List<ClaimStore.Claimed> twiceLost = grant(first, 1, false, 2);

    assertThat(take(1).admits().twiceLost()).isFalse();
    order.released(first.runs().get(1L), twiceLost, now);
    assertThat(take(1).admits().twiceLost()).isTrue();
  }

  @Test
  void aLimitOnTheNodeCapsTheClaimAndLetsOtherRunsPass() {
    open(1, job -> job.priority(1).maxRunningPerNode(2));
    open(2, job -> job);

    ClaimOrder.Take limited = take(4);
    assertThat(request(limited).size()).isEqualTo(2);
    ClaimStore.Claimed task = grant(limited, 2, true, 0).get(0);
    OpenRun other = take(2).runs().get(2L);
    assertThat(order.isOutranked(other)).isFalse();

    order.released(limited.runs().get(1L), List.of(task), now);
    assertThat(request(take(2)).size()).isEqualTo(1);
    assertThat(order.isOutranked(other)).isTrue();
  }

  @Test
  void aLentThreadGoesOnlyToTheRunThatIsAwaited() {
    open(1, job -> job.priority(1));
    open(2, job -> job);

    var lent =
        new ClaimOrder.Free(
            0, 4, List.of(new ClaimOrder.Loan("other", new Callbacks.Awaited("s", 2, "job2"))));

    assertThat(request((ClaimOrder.Take) order.next(now, lent, true, true)))
        .extracting(ClaimStore.Request::run, ClaimStore.Request::size)
        .containsExactly(2L, 1);
  }

  @Test
  void pollsForChangesOnlyUntilSomethingFails() {
    open(1, job -> job);
    take(1);
    order.pollNow();
    assertThat(next(1)).isEqualTo(new ClaimOrder.Poll(FeedStore.Scope.CHANGED, "1:1:"));
    take(1);
    order.startOver();
    assertThat(next(1)).isEqualTo(new ClaimOrder.Poll(FeedStore.Scope.ALL, null));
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

  /** A run too large to count. */
  private void open(long id, UnaryOperator<Job.Builder> settings) {
    poll(List.of(row(id, settings, 101, 1_000_000)), List.of());
  }

  private FeedStore.RunRow row(long id, UnaryOperator<Job.Builder> settings, int tasks, long last) {
    String name = "job" + id;
    jobs.put(
        name,
        new JobDefinition(settings.apply(Job.named(name).handler(task -> {})).build(), List.of()));
    return new FeedStore.RunRow(
        id,
        UUID.randomUUID(),
        name,
        1,
        Instant.EPOCH,
        Map.of(),
        0,
        true,
        false,
        false,
        false,
        true,
        tasks,
        0,
        last);
  }

  private void poll(List<FeedStore.RunRow> rows, List<FeedStore.Arrival> arrivals) {
    var head = new FeedStore.Head(Instant.EPOCH, "1:1:", "", 1, 4, false);
    var poll =
        polled
            ? new ClaimOrder.Poll(FeedStore.Scope.CHANGED, "1:1:")
            : new ClaimOrder.Poll(FeedStore.Scope.ALL, null);
    order.polled(poll, new FeedStore.Feed(head, rows, List.of(), arrivals), now, POLL);
    polled = true;
  }

  private ClaimOrder.Step next(int freeThreads) {
    return order.next(now, new ClaimOrder.Free(freeThreads, 4, List.of()), true, true);
  }

  private ClaimOrder.Take take(int freeThreads) {
    return (ClaimOrder.Take) next(freeThreads);
  }

  private static ClaimStore.Request request(ClaimOrder.Take take) {
    assertThat(take.requests()).hasSize(1);
    return take.requests().get(0);
  }

  private void probe(long run, long firstFresh, Duration dueIn) {
    assertThat(((ClaimOrder.Probe) next(1)).runs())
        .extracting(BacklogStore.Place::run)
        .containsExactly(run);
    long floor = firstFresh > 0 ? firstFresh - 1 : BacklogStore.PAST_ALL;
    Optional<Instant> due = Optional.ofNullable(dueIn).map(Instant.EPOCH::plus);
    order.probed(
        List.of(new BacklogStore.Backlog(run, Instant.EPOCH, firstFresh > 0, floor, due)), now);
  }

  private List<ClaimStore.Claimed> grant(
      ClaimOrder.Take take, int count, boolean fresh, int losses) {
    List<ClaimStore.Claimed> tasks =
        IntStream.range(0, count)
            .mapToObj(i -> task(request(take).run(), fresh, losses, null))
            .toList();
    order.claimed(take, tasks, now);
    return tasks;
  }

  private ClaimStore.Claimed task(long run, boolean fresh, int losses, String database) {
    return new ClaimStore.Claimed(
        new ClaimKey(run, ++lastTask, 1),
        0,
        losses,
        fresh,
        TaskKind.WORK,
        "t",
        database,
        null,
        null,
        null,
        null,
        false,
        null);
  }
}
