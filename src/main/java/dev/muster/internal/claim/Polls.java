package dev.muster.internal.claim;

import dev.muster.internal.store.task.FeedStore;
import dev.muster.internal.store.task.QueueIds;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** When a node polls next, and how much it asks for. */
final class Polls {
  /** How often a node trusts nothing, in case a row was changed with triggers off. */
  private static final long START_OVER_EVERY = TimeUnit.MINUTES.toNanos(10);

  private static final long WHILE_ENQUEUING = TimeUnit.MILLISECONDS.toNanos(40);

  private @Nullable String snapshot;
  private String members = "";
  private boolean seenAll;
  private boolean mixed;
  private long pollAt;
  private long enqueuedAt = -START_OVER_EVERY;
  private long tickAt;
  private long startOverAt;

  long at() {
    return pollAt;
  }

  void now() {
    pollAt = 0;
  }

  /** After a failure the server may be another, with other transaction ids. */
  void startOver() {
    snapshot = null;
    now();
  }

  ClaimOrder.Poll next(boolean everyRun, long now) {
    String since = now < startOverAt ? snapshot : null;
    return new ClaimOrder.Poll(
        !everyRun
            ? FeedStore.Scope.AWAITED
            : seenAll && since != null ? FeedStore.Scope.CHANGED : FeedStore.Scope.ALL,
        since);
  }

  void answered(
      ClaimOrder.Poll poll, FeedStore.Feed feed, KnownRuns runs, long now, Duration pause) {
    FeedStore.Head head = feed.head();
    if (poll.since() == null) {
      startOverAt = now + START_OVER_EVERY;
      runs.changeAll(queue -> queue.forget(now));
    } else if (mixed || head.mixed()) {
      runs.changeAll(queue -> queue.forgetDueTimes(now));
    }
    if (now >= tickAt) {
      tickAt = now + pause.toNanos();
      runs.tick(head.now(), now);
    }
    runs.polled(feed, poll.scope() != FeedStore.Scope.CHANGED, now);
    // Who plans a run depends on the members.
    boolean stale = poll.scope() == FeedStore.Scope.CHANGED && !members.equals(head.members());
    seenAll = poll.scope() != FeedStore.Scope.AWAITED && !stale;
    members = head.members();
    mixed = head.mixed();
    snapshot = head.snapshot();
    if (feed.arrivals().stream()
        .anyMatch(
            arrival -> QueueIds.isQueue(arrival.runId()) && runs.get(arrival.runId()) != null)) {
      enqueuedAt = now;
    }
    // Producers in SQL send no hint, and through a pooler none is heard.
    pollAt =
        stale ? now : Math.min(tickAt, now + Math.max(WHILE_ENQUEUING, (now - enqueuedAt) / 2));
    if (feed.arrivals().size() > FeedStore.MAX_ARRIVALS) {
      runs.changeAll(queue -> queue.forget(now));
      startOver();
    }
  }
}
