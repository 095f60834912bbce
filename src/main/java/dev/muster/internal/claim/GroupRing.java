package dev.muster.internal.claim;

import dev.muster.internal.runtime.Timers;
import dev.muster.internal.store.task.BacklogStore;
import dev.muster.internal.store.task.FeedStore;
import dev.muster.internal.store.task.LimitStore;
import dev.muster.internal.store.task.Limits;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The groups of one run that a node believes have a task to give, in the order of their turns.
 *
 * <p>A claim names the groups and reads only the head of each, so its cost does not depend on how
 * long any group is. The node learns of groups by one survey of the run, and after that from
 * arrivals. A group that is full or held up rests until one of its tasks ends here, or for a
 * second.
 */
final class GroupRing {
  private static final int MAX_GROUPS = 200_000;
  private static final int SPARE_GROUPS = 8;
  private static final long FULL_REST = TimeUnit.SECONDS.toNanos(1);
  private static final long LOCKED_REST = TimeUnit.MILLISECONDS.toNanos(100);

  /** So that many resting groups are looked at no faster than 500 a second. */
  private static final long REST_FOR_EACH = TimeUnit.MILLISECONDS.toNanos(2);

  private final Set<String> ready = new LinkedHashSet<>();
  private final Timers<String> resting = new Timers<>();
  private final Map<String, Long> floors = new HashMap<>();
  private long ceiling;
  private long surveyed;
  private Instant dueAfter = BacklogStore.EARLIEST;
  private long surveyAt;

  /** Trusts nothing that it has learned. */
  void forget() {
    floors.clear();
    surveyed = 0;
    forgetDueTimes();
  }

  void forgetDueTimes() {
    dueAfter = BacklogStore.EARLIEST;
    surveyAt = 0;
  }

  /** A poll has seen a task with this id, and so all that committed before it was added. */
  void seenThrough(long id) {
    ceiling = Math.max(ceiling, id);
  }

  void arrived(FeedStore.Arrival arrival) {
    seenThrough(arrival.lastArrival());
    String group = arrival.line();
    if (group != null) {
      floors.computeIfPresent(group, (name, floor) -> Math.min(floor, arrival.firstFresh() - 1));
      if (ready.size() < MAX_GROUPS) {
        offer(group);
      } else {
        surveyed = Math.min(surveyed, arrival.firstFresh() - 1);
        surveyAt = 0;
      }
    }
    arrival
        .firstDue()
        .ifPresent(
            due -> {
              dueAfter = Collections.min(List.of(dueAfter, due.minusMillis(1)));
              surveyAt = 0;
            });
  }

  void surveySoon() {
    surveyAt = 0;
  }

  boolean needsSurvey(long now) {
    return surveyAt <= now && ready.size() < MAX_GROUPS;
  }

  ClaimOrder.Survey survey(long run) {
    return new ClaimOrder.Survey(run, surveyed, dueAfter);
  }

  void surveyed(BacklogStore.Survey survey, long now) {
    survey.groups().forEach(this::wake);
    surveyed = survey.floor();
    dueAfter = survey.dueThrough();
    surveyAt =
        surveyed != BacklogStore.PAST_ALL
            ? now
            : survey
                .nextDue()
                .map(due -> RunQueue.nanosAt(due, survey.now(), now))
                .orElse(Timers.NEVER);
  }

  void wakeRested(long now) {
    ready.addAll(resting.takeDue(now, Integer.MAX_VALUE));
  }

  /** When it next has something to do without being told. */
  long wakeAt() {
    return Math.min(resting.next(), ready.size() < MAX_GROUPS ? surveyAt : Timers.NEVER);
  }

  boolean hasReady() {
    return !ready.isEmpty();
  }

  LimitStore.Groups next(int size) {
    List<String> names = ready.stream().limit(size + SPARE_GROUPS).toList();
    return new LimitStore.Groups(
        names,
        names.stream().map(name -> floors.getOrDefault(name, 0L)).toList(),
        ceiling,
        (size + names.size() - 1) / names.size());
  }

  void claimed(LimitStore.Groups asked, LimitStore.Grant grant, Limits.Pace pace, long now) {
    Map<String, Integer> taken = new HashMap<>();
    grant
        .tasks()
        .forEach(task -> taken.merge(Objects.requireNonNull(task.line()), 1, Integer::sum));
    if (floors.size() > MAX_GROUPS) {
      floors.clear();
    }
    for (int i = 0; i < grant.groups().size(); i++) {
      String name = asked.names().get(i);
      LimitStore.Standing group = grant.groups().get(i);
      int given = taken.getOrDefault(name, 0);
      if (group.firstFresh() > 0) {
        floors.put(name, group.firstFresh() - 1);
      }
      if (group.slots() > 0 && group.heads() == given) {
        ready.remove(name);
      } else if (pace.nanosToNext(group.behind(), given) > 0) {
        ready.remove(name);
        long longest = FULL_REST + REST_FOR_EACH * resting.size();
        resting.set(name, now + Math.min(pace.nanosToNext(group.behind(), given), longest));
      } else if (group.slots() <= given) {
        rest(name, now + FULL_REST);
      } else if (given > 0) {
        ready.remove(name);
        ready.add(name);
      } else if (grant.tasks().size() < grant.room()) {
        rest(name, now + LOCKED_REST);
      }
    }
  }

  void released(String group) {
    if (resting.remove(group)) {
      ready.add(group);
    }
  }

  /** A new task does not make a full group less so. */
  private void offer(String group) {
    if (!resting.has(group)) {
      ready.add(group);
    }
  }

  private void wake(String group) {
    resting.remove(group);
    ready.add(group);
  }

  private void rest(String group, long until) {
    ready.remove(group);
    resting.set(group, until + REST_FOR_EACH * resting.size());
  }
}
