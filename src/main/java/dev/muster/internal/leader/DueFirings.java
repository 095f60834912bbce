package dev.muster.internal.leader;

import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.FiringStore;
import dev.muster.job.MisfirePolicy;
import dev.muster.job.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Works out a job's due firings and its next one, under its misfire policy. It reads no clock. */
final class DueFirings {
  /** A firing is still on time when it is this late, as it may be after a change of leader. */
  private static final Duration GRACE = Duration.ofMinutes(1);

  private static final String NEVER = "infinity";

  private DueFirings() {}

  static FiringStore.Advance of(
      AgendaStore.DueJob job, Instant now, Function<String, Schedule> parse) {
    // A changed schedule splits time in two: the old one owns what came before the change.
    boolean changed = !Objects.equals(job.schedule(), job.firedSchedule());
    Instant until = changed && job.scheduledAt().isBefore(now) ? job.scheduledAt() : now;
    List<FiringStore.Firing> firings = List.of();
    if (job.firedSchedule() != null
        && job.nextFireAt().filter(first -> !first.isAfter(until)).isPresent()) {
      boolean overtaken =
          job.schedule() != null
              && until.isBefore(now)
              && parse.apply(job.schedule()).next(until).filter(t -> !t.isAfter(now)).isPresent();
      firings = due(job, parse.apply(job.firedSchedule()), until, now, overtaken);
    }
    String next =
        job.schedule() == null
            ? null
            : next(job, parse.apply(job.schedule()), until, !firings.isEmpty());
    return new FiringStore.Advance(job, next, firings);
  }

  private static @Nullable String next(
      AgendaStore.DueJob job, Schedule schedule, Instant after, boolean fired) {
    if (schedule.delay().isEmpty()) {
      return schedule.next(after).map(Instant::toString).orElse(NEVER);
    }
    if (fired || job.busy()) {
      return null;
    }
    // Never in the past: a delay that ran out while nothing could fire is not a missed firing.
    Instant soonest = after.truncatedTo(ChronoUnit.SECONDS).plusSeconds(1);
    return job.lastFinishAt()
        .flatMap(schedule::next)
        .filter(soonest::isBefore)
        .orElse(soonest)
        .toString();
  }

  /** The firings up to {@code until}; they are overtaken if the next schedule is due as well. */
  private static List<FiringStore.Firing> due(
      AgendaStore.DueJob job, Schedule schedule, Instant until, Instant now, boolean overtaken) {
    Instant first = job.nextFireAt().orElseThrow();
    if (schedule.delay().isPresent()) {
      boolean ranSince =
          job.lastFinishAt().flatMap(schedule::next).filter(until::isBefore).isPresent();
      return job.busy() || ranSince || overtaken
          ? List.of()
          : List.of(new FiringStore.Firing(job.name(), first, false, null));
    }
    // Newest first, and only as far back as the policy can use, however long the cluster was down.
    List<Instant> times = new ArrayList<>();
    Optional<Instant> time = schedule.previous(until.plusNanos(1));
    while (time.isPresent()
        && !time.get().isBefore(first)
        && times.size() < Math.max(1, job.maxMissed()) + 1) {
      times.add(time.get());
      time = schedule.previous(time.get());
    }
    if (times.isEmpty()) {
      times.add(first); // this JVM's zone rules differ from those that worked it out
    }
    boolean keepsAll = job.misfire().equals(MisfirePolicy.CATCH_UP.name());
    boolean onTime = !overtaken && Duration.between(times.get(0), now).compareTo(GRACE) <= 0;
    boolean catchUp = !onTime || (times.size() > 1 && keepsAll);
    int runs =
        overtaken && !keepsAll
            ? 0
            : Math.min(times.size(), Math.max(job.maxMissed(), onTime ? 1 : 0));
    List<FiringStore.Firing> firings = new ArrayList<>();
    times
        .subList(0, runs)
        .forEach(t -> firings.add(new FiringStore.Firing(job.name(), t, catchUp, null)));
    if (runs < times.size()) {
      Instant last = times.get(runs);
      String missed =
          last.equals(first) ? "it was missed" : "it was missed, with every firing since " + first;
      firings.add(
          new FiringStore.Firing(
              job.name(), last, true, missed + ", and the misfire policy is " + job.misfire()));
    }
    return firings;
  }
}
