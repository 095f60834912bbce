package dev.muster.internal.claim;

import dev.muster.internal.runtime.Callbacks;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.Timers;
import dev.muster.internal.store.task.BacklogStore;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.internal.store.task.FeedStore;
import dev.muster.internal.store.task.LimitStore;
import dev.muster.internal.store.task.Limits;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a node asks the database next. It is told each answer, and has no clock, thread or
 * connection of its own. Times are nanoseconds from any start.
 *
 * <p>It goes round three steps, leaving out those that are not needed: poll for changes, probe the
 * runs whose queues it is unsure of, and claim from the first in line.
 */
public final class ClaimOrder {
  /** A claim asks for the free threads, plus this much work if tasks have proved quick. */
  private static final Duration PREFETCH = Duration.ofMillis(50);

  private static final int MAX_CLAIM = 1_000;
  private static final int MAX_PROBE = 500;
  private static final int MAX_UNWRITTEN = 3 * MAX_CLAIM;

  /** What to do next. */
  sealed interface Step {}

  record Poll(FeedStore.Scope scope, @Nullable String since) implements Step {}

  record Probe(List<BacklogStore.Place> runs) implements Step {}

  record Survey(long run, long floor, Instant dueAfter) implements Step {}

  /** A claim without limits, which small runs can share. */
  record Take(Map<Long, OpenRun> runs, List<ClaimStore.Request> requests, ClaimStore.Admits admits)
      implements Step {}

  record TakeLimited(
      OpenRun run,
      ClaimStore.Request request,
      ClaimStore.Admits admits,
      LimitStore.Groups groups,
      LimitStore.Count count)
      implements Step {}

  record Rest(long nanos) implements Step {}

  /**
   * The node's free threads of each kind; negative while claims wait for one.
   *
   * @param lent a thread for each handler that awaits a run
   */
  public record Free(int workers, int planners, Collection<Loan> lent) {}

  /** The place of a handler of that job, while it awaits a run. */
  public record Loan(String job, Callbacks.Awaited awaited) {}

  private enum Stage {
    POLL,
    PROBE,
    CLAIM
  }

  /** What the runs of one job share. */
  private static final class JobClaims {
    int held;
    LimitStore.Count count = LimitStore.Count.none();

    /** The poll during which the cluster's limit was last found to be reached. */
    long fullDuring = -1;
  }

  private final int threads;
  private final KnownRuns runs;
  private final Polls polls = new Polls();
  private final Map<String, JobClaims> byJob = new HashMap<>();

  /** The jobs that wait for their rate limit. */
  private final Timers<JobClaims> paced = new Timers<>();

  private Stage stage = Stage.POLL;
  private boolean surveyedLast;
  private long pollNumber;
  private long claims;
  private int held;

  private int nodes;
  private int clusterThreads;

  /** A node runs one twice-lost task at a time, to learn which one kills it. */
  private int heldTwiceLost;

  private volatile List<OpenRun> firstInLine = List.of();

  public ClaimOrder(Map<String, JobDefinition> jobs, int threads) {
    this.runs = new KnownRuns(jobs);
    this.threads = threads;
  }

  Step next(long now, Free free, boolean takesWork, boolean everyRun) {

    paced.takeDue(now, Integer.MAX_VALUE);
    firstInLine = inLine(runs.toWork).limit(2).map(queue -> queue.run).toList();
    if (stage == Stage.POLL && now >= polls.at()) {
      stage = Stage.PROBE;
      return polls.next(everyRun, now);
    }
    Step look = stage == Stage.CLAIM ? null : look(now);
    stage = look == null ? Stage.POLL : Stage.CLAIM;
    Step step = look != null ? look : takesWork ? take(free) : null;
    return step != null
        ? step
        : new Rest(
            Math.max(0, Math.min(Math.min(polls.at(), paced.next()), runs.timers.next()) - now));
  }

  void pollNow() {
    polls.now();
  }

  void startOver() {
    polls.startOver();
    byJob.values().forEach(job -> job.count = LimitStore.Count.none());
  }

  void polled(Poll poll, FeedStore.Feed feed, long now, Duration pause) {
    pollNumber++;
    nodes = feed.head().nodes();
    clusterThreads = feed.head().threads();
    polls.answered(poll, feed, runs, now, pause);
  }

  void probed(List<BacklogStore.Backlog> backlogs, long now) {
    backlogs.forEach(backlog -> runs.change(backlog.runId(), queue -> queue.probed(backlog, now)));
  }

  void surveyed(long run, BacklogStore.Survey survey, long now) {
    runs.change(run, queue -> Objects.requireNonNull(queue.groups).surveyed(survey, now));
  }

  void claimed(Take take, List<ClaimStore.Claimed> tasks, long now) {
    Map<Long, List<ClaimStore.Claimed>> byRun =
        tasks.stream().collect(Collectors.groupingBy(task -> task.key().runId()));
    for (ClaimStore.Request request : take.requests()) {
      List<ClaimStore.Claimed> granted = byRun.getOrDefault(request.run(), List.of());
      runs.change(
          request.run(),
          queue -> {
            count(queue.run, granted, 1);
            queue.claimed(request, request.size(), granted, ++claims, now);
          });
    }
  }

  void claimed(TakeLimited take, LimitStore.Grant grant, long now) {
    JobClaims job = job(take.run());
    job.count = grant.count();
    if (grant.room() < take.request().size() && grant.tasks().size() == grant.room()) {
      job.fullDuring = pollNumber;
    }
    long untilNextStart =
        take.run().limits().pace().nanosToNext(grant.behind(), grant.tasks().size());
    if (untilNextStart > 0) {
      job.fullDuring = -1;
      // The stored rate decides, and a test may move it, so a long wait is looked at again.
      paced.set(job, now + Math.min(untilNextStart, TimeUnit.SECONDS.toNanos(1)));
    }
    count(take.run(), grant.tasks(), 1);
    runs.change(
        take.run().id(),
        queue -> {
          if (take.groups().names().isEmpty()) {
            queue.claimed(take.request(), grant.room(), grant.tasks(), ++claims, now);
          } else {
            queue.claimedFromGroups(take.groups(), grant, ++claims, now);
          }
        });
  }

  /** The tasks are all of that run. */
  @SuppressWarnings("ReferenceEquality") // a run that was closed and retried meanwhile is another
  void released(OpenRun run, List<ClaimStore.Claimed> tasks, long now) {
    count(run, tasks, -1);
    job(run).fullDuring = -1;
    RunQueue known = runs.get(run.id());
    if (known != null && known.run == run) {
      runs.change(known, queue -> tasks.forEach(task -> queue.released(task, now)));
    }
  }

  /** The runs in which this node has just done its last task, so that the leader can close them. */
  List<Long> takeEnded() {
    List<Long> ended = List.copyOf(runs.ended);
    runs.ended.clear();
    return ended;
  }

  /**
   * Whether a run that has work waiting should have a thread of this one's, by priority or by an
   * even share. Any thread may ask.
   */
  boolean isOutranked(OpenRun mine) {
    return firstInLine.stream()
        .filter(other -> other.id() != mine.id())
        .anyMatch(
            other -> {
              int rank = Integer.compare(other.job().priority(), mine.job().priority());
              return rank > 0
                  || (rank == 0 && (other.held() == 0 || other.held() + 1 < mine.held()));
            });
  }

  /** What is not looked at now stays due, and is offered again. */
  private @Nullable Step look(long now) {
    List<BacklogStore.Place> places = new ArrayList<>();
    Survey survey = null;
    for (RunQueue due : runs.timers.takeDue(now, MAX_PROBE)) {
      GroupRing groups = due.run.row().planned() ? due.groups : null;
      if (due.needsProbe(now) && (groups == null || !groups.needsSurvey(now) || surveyedLast)) {
        places.add(due.place());
      } else if (groups != null && groups.needsSurvey(now)) {
        survey = groups.survey(due.run.id());
      }
      runs.change(
          due, queue -> Optional.ofNullable(groups).ifPresent(ring -> ring.wakeRested(now)));
    }
    surveyedLast = survey != null && (places.isEmpty() || !surveyedLast);
    return surveyedLast ? survey : places.isEmpty() ? null : new Probe(places);
  }

  private @Nullable Step take(Free free) {
    RunQueue plan = free.planners() > 0 ? inLine(runs.toPlan).findFirst().orElse(null) : null;
    if (plan != null) {
      return take(plan, runs.toPlan, plan.shareOfClaim() > 0 ? free.planners() : 1, 1);
    }
    // Only the first in line may claim ahead, so that no other fills the queue while it waits for a
    // thread.
    RunQueue first = inLine(runs.toWork).findFirst().orElse(null);
    if (first == null || held >= threads + MAX_UNWRITTEN) {
      return null;
    }
    int most = Math.min(MAX_CLAIM, first.mostInOneReply());
    long ahead = runs.needFreeThread.isEmpty() ? Math.min(ahead(first.run), most) : 0;
    int size = (int) Math.min(Math.min(free.workers() + ahead, most), room(first));
    return size <= 0 || -free.workers() > ahead / 2
        ? takeForAwaited(free)
        : take(first, runs.toWork, size, Math.max(0, free.workers()));
  }

  /** Under a limit, half of the node's share is claimed while the other half is completed. */
  private long ahead(OpenRun run) {
    Limits limits = run.limits();
    int share = Math.min(limits.mostAhead(nodes, clusterThreads), limits.node() - threads);
    return job(run).held >= share ? 0 : Math.min(run.tasksIn(PREFETCH, threads), share / 2);
  }

  private @Nullable Step takeForAwaited(Free free) {
    int spare = free.workers() + free.lent().size();
    if (free.lent().isEmpty() || spare <= 0) {
      return null;
    }
    return inLine(runs.toWork)
        .filter(queue -> mayBorrow(queue.run, free.lent()))
        .findFirst()
        .map(
            queue ->
                take(queue, Collections.emptyNavigableSet(), Math.min(spare, room(queue)), spare))
        .orElse(null);
  }

  /**
   * A lent place is for the awaited run and its steps, or for those that it waits behind. If only
   * other nodes have its job, they may be awaiting this one, so any job that does not itself await
   * here may use it.
   */
  private boolean mayBorrow(OpenRun run, Collection<Loan> loans) {
    String job = run.job().name();
    boolean awaitsHere = loans.stream().anyMatch(loan -> loan.job().equals(job));
    return loans.stream()
        .map(Loan::awaited)
        .anyMatch(
            awaited ->
                !runs.hasJob(awaited.job())
                    ? !awaitsHere
                    : runs.hasStep(awaited.job(), run.job())
                        || (runs.get(awaited.run()) == null
                            ? awaited.job().equals(job)
                            : awaited.run() == run.id()));
  }

  private Step take(RunQueue first, NavigableSet<RunQueue> line, int size, int freeThreads) {
    var admits = new ClaimStore.Admits(freeThreads, heldTwiceLost == 0);
    LimitStore.Groups groups = first.groupsToAsk(size);
    if (!groups.names().isEmpty()) {
      var onlyGroups = new ClaimStore.Request(first.run.id(), BacklogStore.PAST_ALL, null, size);
      return new TakeLimited(first.run, onlyGroups, admits, groups, job(first.run).count);
    }
    if (!first.run.limits().allowPlainClaim()) {
      return new TakeLimited(first.run, first.request(size), admits, groups, job(first.run).count);
    }
    Map<Long, OpenRun> sharing = new HashMap<>();
    List<ClaimStore.Request> requests = new ArrayList<>();
    int left = size;
    for (Iterator<RunQueue> next = inLine(line).limit(size).iterator();
        next.hasNext() && left > 0; ) {
      RunQueue queue = next.next();
      int share = Math.min(left, queue.shareOfClaim());
      if (share == 0) {
        break;
      }
      sharing.put(queue.run.id(), queue.run);
      requests.add(queue.request(share));
      left -= share;
    }
    return requests.isEmpty()
        ? new Take(Map.of(first.run.id(), first.run), List.of(first.request(size)), admits)
        : new Take(sharing, requests, admits);
  }

  private Stream<RunQueue> inLine(NavigableSet<RunQueue> line) {
    return line.stream().filter(queue -> room(queue) > 0);
  }

  private int room(RunQueue queue) {
    JobClaims job = job(queue.run);

    return job.fullDuring == pollNumber || (paced.has(job) && queue.isAtWork())
        ? 0
        : queue.run.limits().node() - job.held;
  }

  private JobClaims job(OpenRun run) {
    return byJob.computeIfAbsent(run.job().name(), name -> new JobClaims());
  }

  private void count(OpenRun run, List<ClaimStore.Claimed> tasks, int sign) {
    held += sign * tasks.size();
    job(run).held += sign * tasks.size();
    for (ClaimStore.Claimed task : tasks) {
      heldTwiceLost += task.losses() > 1 ? sign : 0;
    }
  }
}
