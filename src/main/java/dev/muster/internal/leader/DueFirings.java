package dev.muster.internal.leader;

import dev.muster.internal.cron.Misreading;
import dev.muster.internal.cron.Timetable;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.internal.store.run.FiringStore;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Works out a job's due firings and its next one, under its misfire policy. It reads no clock.
 *
 * <p>What is stored as the next firing is when the leader next looks. That is the fire time plus
 * the jitter, and under a calendar it may turn out to be a day off.
 */
final class DueFirings {
  private static final String NEVER = "infinity";

  private DueFirings() {}

  /**
   * @param read gives a stored schedule's timetable for this job
   * @throws IllegalArgumentException if the job's schedule cannot be read, or is due and lacks its
   *     calendar
   */
  static FiringStore.Advance of(
      AgendaStore.DueJob job, Instant now, Function<String, Timetable> read) {
    Timetable current = job.schedule() == null ? null : read.apply(job.schedule());
    if (current != null && Objects.equals(job.schedule(), job.firedSchedule())) {
      Instant until = now.minus(current.offset());
      List<FiringStore.Firing> firings = due(job, current, until, now, false);
      return new FiringStore.Advance(job, next(job, current, until, !firings.isEmpty()), firings);
    }
    // A changed schedule splits time in two: the old one owns the fire times before the change.
    Instant until = job.scheduledAt().isBefore(now) ? job.scheduledAt() : now;
    List<FiringStore.Firing> firings = List.of();
    if (job.firedSchedule() != null) {
      boolean overtaken =
          current != null
              && !current.lacksCalendar()
              && current
                  .next(until)
                  .filter(first -> !first.plus(current.offset()).isAfter(now))
                  .isPresent();
      try {
        firings = due(job, read.apply(job.firedSchedule()), until, now, overtaken);
      } catch (IllegalArgumentException e) {
        // Or no change could free the job of a schedule that cannot be read.
        firings =
            job.nextFireAt().filter(first -> !first.isAfter(until)).stream()
                .map(
                    first ->
                        new FiringStore.Firing(
                            job.name(),
                            first,
                            true,
                            "its schedule was replaced while it could not fire: "
                                + Misreading.forUsers(e)))
                .toList();
      }
    }
    return new FiringStore.Advance(
        job, current == null ? null : next(job, current, until, !firings.isEmpty()), firings);
  }

  private static @Nullable String next(
      AgendaStore.DueJob job, Timetable schedule, Instant after, boolean fired) {
    Optional<Instant> next;
    if (schedule.delay().isEmpty()) {
      next = schedule.nextCandidate(after);
    } else if (fired || job.busy()) {
      return null;
    } else {
      // Never in the past: a delay that ran out while nothing could fire is not a missed firing.
      Instant soonest = after.truncatedTo(ChronoUnit.SECONDS).plusSeconds(1);
      next =
          schedule
              .withCalendar()
              .candidateOpening(
                  job.lastFinishAt()
                      .flatMap(schedule.base()::next)
                      .filter(soonest::isBefore)
                      .orElse(soonest),
                  after);
    }
    return next.map(firing -> firing.plus(schedule.offset()).toString()).orElse(NEVER);
  }

  /** The firings up to {@code until}; they are overtaken if the next schedule is due as well. */
  private static List<FiringStore.Firing> due(
      AgendaStore.DueJob job, Timetable schedule, Instant until, Instant now, boolean overtaken) {
    Optional<Instant> looked =
        job.nextFireAt()
            .map(due -> due.minus(schedule.offset()))
            .filter(first -> !first.isAfter(until));
    if (looked.isEmpty()) {
      return List.of();
    }
    Instant first = looked.get();
    Timetable owed = schedule.withCalendar().between(first, until);
    if (schedule.delay().isPresent()) {
      boolean ranSince =
          job.lastFinishAt().flatMap(schedule.base()::next).filter(until::isBefore).isPresent();
      return job.busy() || ranSince || overtaken
          ? List.of()
          : owed.opening(first).stream()
              .map(time -> new FiringStore.Firing(job.name(), time, false, null))
              .toList();
    }
    Misfires policy = new Misfires(job.misfire(), job.maxMissed());
    List<Instant> early = new ArrayList<>();
    Timetable rest = Misfires.takeEarly(owed, now, early);
    List<Instant> times = rest.latest(policy.wanted());
    if (times.isEmpty() && early.isEmpty() && schedule.calendar().isEmpty()) {
      times = List.of(first); // this JVM's zone rules differ from those that worked it out
    }
    List<FiringStore.Firing> decided =
        times.isEmpty()
            ? List.of()
            : policy.decide(
                job.name(),
                times,
                owed.next(Instant.MIN).filter(any -> schedule.calendar().isPresent()).orElse(first),
                now.minus(schedule.offset()),
                overtaken);
    return Misfires.withEarly(job.name(), decided, early);
  }
}
