package dev.muster.queue;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A task to enqueue, from {@link TaskQueue#task}. Immutable: each setting returns a copy. */
public final class QueuedTask {
  private final String queue;
  private final String payload;
  private @Nullable String key;
  private @Nullable String group;
  private @Nullable Instant at;
  private Duration delay = Duration.ZERO;
  private @Nullable Duration longestWait;

  QueuedTask(String queue, String payload) {
    this.queue = queue;
    this.payload = payload;
  }

  /** The queue's name. */
  public String queue() {
    return queue;
  }

  /** The payload, as it is stored. */
  public String payload() {
    return payload;
  }

  /**
   * Names the task, with up to 500 characters. If a task with this key is waiting to start, this
   * one is dropped. If one has started, this one runs after it.
   */
  public QueuedTask key(String key) {
    QueuedTask copy = copy();
    copy.key = Checks.exactName("key", key, Checks.MAX_TASK_NAME);
    return copy;
  }

  /** The key, if it has one. */
  public Optional<String> key() {
    return Optional.ofNullable(key);
  }

  /**
   * Puts the task in a group, named with up to 500 characters. A group's tasks run one at a time
   * and in order, unless the job sets {@code maxRunningPerGroup}.
   */
  public QueuedTask group(String group) {
    QueuedTask copy = copy();
    copy.group = Checks.exactName("group", group, Checks.MAX_TASK_NAME);
    if (group.chars().anyMatch(Character::isISOControl)) {
      throw new IllegalArgumentException(
          "group " + Texts.quote(group) + " holds a control character; remove it");
    }
    return copy;
  }

  /** The group, if it has one. */
  public Optional<String> group() {
    return Optional.ofNullable(group);
  }

  /** Starts the task no sooner than this, in place of any earlier {@code at} or {@code after}. */
  public QueuedTask at(Instant time) {
    QueuedTask copy = copy();
    copy.at = Checks.instant("at", time);
    copy.delay = Duration.ZERO;
    return copy;
  }

  /** The time given to {@link #at(Instant)}. */
  public Optional<Instant> at() {
    return Optional.ofNullable(at);
  }

  /** As {@link #at(Instant)}, for this long after the enqueue by the database's clock. */
  public QueuedTask after(Duration delay) {
    QueuedTask copy = copy();
    copy.delay = Checks.atLeast("after", delay, Duration.ZERO);
    copy.at = null;
    return copy;
  }

  /** The delay given to {@link #after(Duration)}, or zero. */
  public Duration after() {
    return delay;
  }

  /** If a task with this key is waiting to start, gives it this one's payload and time. */
  public QueuedTask replacing() {
    return replacingWithin(Checks.MAX_DURATION);
  }

  /**
   * As {@link #replacing()}, but the task is put off no further than this long after it was first
   * enqueued.
   */
  public QueuedTask replacingWithin(Duration longestWait) {
    QueuedTask copy = copy();
    copy.longestWait = Checks.atLeast("the longest wait", longestWait, Duration.ZERO);
    return copy;
  }

  /** The longest wait, if the task replaces one. Without a bound it is a hundred years. */
  public Optional<Duration> replacingWithin() {
    return Optional.ofNullable(longestWait);
  }

  @Override
  public String toString() {
    return "a task of queue "
        + Texts.quote(queue)
        + (key == null ? "" : " with key " + Texts.quote(key));
  }

  private QueuedTask copy() {
    QueuedTask copy = new QueuedTask(queue, payload);
    copy.key = key;
    copy.group = group;
    copy.at = at;
    copy.delay = delay;
    copy.longestWait = longestWait;
    return copy;
  }
}
