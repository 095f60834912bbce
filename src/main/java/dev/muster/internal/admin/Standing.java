package dev.muster.internal.admin;

import dev.muster.admin.WaitReason;
import dev.muster.admin.WaitReason.Kind;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.DailyWindow;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The facts that decide why an open run, or a task of it, waits. A limit of 0 is none.
 *
 * @param workflowId the run that this one is a step of, or 0
 * @param ahead the job's oldest run that has started, or 0
 * @param jobRunning the running tasks of all the job's runs
 * @param fullDatabases the databases in which the job's limit is reached
 * @param ready whether the run has a task that is due
 * @param sinceRateAllowed how long ago the job's rate limit let the next task start
 * @param nextDue the earliest time that a task of it waits for
 */
record Standing(
    long id,
    String job,
    long workflowId,
    Instant now,
    boolean unstarted,
    boolean paused,
    boolean jobPaused,
    Optional<Instant> startsAt,
    Optional<String> dailyWindow,
    long ahead,
    long nodes,
    long freeThreads,
    long running,
    long jobRunning,
    int maxRunning,
    int maxPerNode,
    int maxPerDatabase,
    List<String> fullDatabases,
    boolean ready,
    Optional<Instant> nextDue,
    boolean nextIsRetry,
    Optional<Duration> sinceRateAllowed,
    boolean held) {

  /**
   * Where a waiting task stands in its group. An id of 0 is none.
   *
   * @param ahead a task that must end first
   * @param byKey whether the group is only that of its key
   */
  record Place(
      long id,
      long failedAhead,
      long ahead,
      long running,
      int most,
      boolean byKey,
      boolean paced) {}

  private record Wait(Kind kind, String text, Optional<Instant> until) implements WaitReason {
    @Override
    public String toString() {
      return text;
    }
  }

  Optional<WaitReason> ofRun() {
    return halt().or(() -> running > 0 ? Optional.empty() : idle());
  }

  /**
   * A workflow waits if all its open steps do, and a step that only waits for another is named
   * last.
   */
  Optional<WaitReason> ofRun(List<Standing> steps) {
    List<WaitReason> waits =
        steps.stream()
            .sorted(Comparator.comparingLong(Standing::id))
            .flatMap(step -> step.ofRun().map(step::asStep).stream())
            .sorted(Comparator.comparing(why -> why.kind() == Kind.NEEDS))
            .toList();
    return ofRun()
        .or(() -> waits.size() == steps.size() ? waits.stream().findFirst() : Optional.empty());
  }

  private WaitReason asStep(WaitReason why) {
    return new Wait(why.kind(), "in step " + Texts.quote(job) + ", " + why.text(), why.until());
  }

  /** For a waiting task. */
  WaitReason ofTask(
      Optional<Instant> dueAt, boolean retry, Optional<String> database, Optional<Place> place) {
    return halt()
        .or(() -> dueAt.filter(now::isBefore).map(due -> notDue("it", due, retry)))
        .or(this::outsideWindow)
        .or(() -> place.flatMap(Standing::group))
        .or(() -> limit(database.filter(fullDatabases::contains)))
        .orElseGet(this::turn);
  }

  private Optional<WaitReason> halt() {
    if (paused || jobPaused) {
      return because(Kind.PAUSE, paused ? "the run is paused" : "the job is paused");
    }
    if (nodes == 0) {
      return because(Kind.NO_NODE, "no live node has the job");
    }
    if (startsAt.isPresent()) {
      return startsAt.map(time -> notDue("it", time, false));
    }
    return unstarted
        ? because(
            Kind.TURN,
            ahead == 0
                ? "the leader has yet to start it"
                : "run " + ahead + " of the job has not ended")
        : Optional.empty();
  }

  private Optional<WaitReason> idle() {
    if (!ready && held) {
      return because(Kind.NEEDS, "its tasks wait for those of an earlier step");
    }
    if (!ready) {
      return nextDue.map(due -> notDue("its next task", due, nextIsRetry));
    }
    return outsideWindow()
        .or(() -> limit(fullDatabases.stream().findFirst()))
        .or(() -> freeThreads > 0 ? Optional.empty() : Optional.of(turn()));
  }

  private WaitReason notDue(String what, Instant due, boolean retry) {
    String text =
        what + (retry ? " failed, and is retried " : " is due ") + Wording.spacedRelative(due, now);
    return new Wait(retry ? Kind.BACK_OFF : Kind.TIME, text, Optional.of(due));
  }

  /** Empty also for a newer node's zone, which this JVM lacks. */
  static Optional<DailyWindow> window(Optional<String> stored) {
    try {
      return stored.map(DailyWindow::parse);
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  private Optional<WaitReason> outsideWindow() {
    return window(dailyWindow).filter(window -> !window.contains(now)).map(this::closed);
  }

  private static Optional<WaitReason> group(Place place) {
    if (place.failedAhead() != 0) {
      return because(
          Kind.GROUP,
          "task "
              + place.failedAhead()
              + " of its group has failed, and holds it until it is retried or discarded");
    }
    if (place.ahead() != 0) {
      return because(
          Kind.GROUP,
          "task "
              + place.ahead()
              + (place.byKey() ? " with its key" : " of its group")
              + " has not ended");
    }
    if (place.running() >= place.most()) {
      return because(
          Kind.GROUP,
          "its group is at its limit of " + Wording.count(place.most(), "running task"));
    }
    return place.paced() ? because(Kind.LIMIT, "its group is at its rate limit") : Optional.empty();
  }

  private WaitReason closed(DailyWindow window) {
    Instant opens = window.nextOpening(now);
    String text =
        "the job's window, %s, opens %s".formatted(window, Wording.spacedRelative(opens, now));
    return new Wait(Kind.WINDOW, text, Optional.of(opens));
  }

  private Optional<WaitReason> limit(Optional<String> fullDatabase) {
    if (maxRunning > 0 && jobRunning >= maxRunning) {
      return reached(maxRunning, "");
    }
    if (maxPerNode > 0 && jobRunning >= maxPerNode * nodes) {
      return reached(maxPerNode, " on each node");
    }
    // At a high rate the next start is always about now, and only idle threads show what holds it.
    if (sinceRateAllowed
        .filter(since -> since.isNegative() || (since.toSeconds() < 1 && freeThreads > 0))
        .isPresent()) {
      return because(Kind.LIMIT, "the job is at its rate limit");
    }
    return fullDatabase.flatMap(
        name -> reached(maxPerDatabase, " in database " + Texts.quote(name)));
  }

  private WaitReason turn() {
    String text =
        freeThreads > 0 ? "it is in line for a thread" : "every thread of the job's nodes is busy";
    return new Wait(Kind.TURN, text, Optional.empty());
  }

  private static Optional<WaitReason> reached(int limit, String where) {
    return because(
        Kind.LIMIT, "the job is at its limit of " + Wording.count(limit, "running task") + where);
  }

  private static Optional<WaitReason> because(Kind kind, String text) {
    return Optional.of(new Wait(kind, text, Optional.empty()));
  }

  /** A task that stands for a step, or that waits for its namesakes. */
  WaitReason ofHeldTask() {
    return new Wait(
        Kind.NEEDS,
        held
            ? "it waits for the task of its name in an earlier step"
            : "it waits for its step, or its needs",
        Optional.empty());
  }
}
