package dev.muster.internal.alert;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Decides, from what was open and what a check sees, what is open now and what is news. */
final class OpenProblems {
  private static final long REMIND_MILLIS = Duration.ofHours(1).toMillis();

  /**
   * A problem that has been seen. Times are the database's, in milliseconds, and 0 for none.
   *
   * @param failedAt when the job's latest failed run ended
   */
  record Open(Notice notice, long since, long toldAt, long goneSince, long failedAt) {}

  /**
   * What a check saw.
   *
   * @param patience how long it must last before it is told
   */
  record Sighting(Notice notice, Duration patience, long failedAt) {}

  final List<Open> open = new ArrayList<>();
  final List<Notice> raised = new ArrayList<>();
  final List<Notice> recovered = new ArrayList<>();

  /**
   * @param unmended whether a problem that is out of sight is only hidden, as by a pause
   * @param calm how long a problem must stay away, so that one that comes and goes is told once
   */
  OpenProblems(
      List<Open> before,
      Collection<Sighting> seen,
      Predicate<Open> unmended,
      long now,
      Duration calm) {
    Map<List<Object>, Open> unseen = new LinkedHashMap<>();
    before.forEach(problem -> unseen.put(problem.notice().key(), problem));
    for (Sighting sighting : seen) {
      Open known = unseen.remove(sighting.notice().key());
      see(sighting, known == null ? new Open(sighting.notice(), now, 0, 0, 0) : known, now);
    }
    for (Open problem : unseen.values()) {
      long goneSince = problem.goneSince() == 0 ? now : problem.goneSince();
      if (problem.toldAt() != 0 && unmended.test(problem)) {
        open.add(problem);
      } else if (problem.toldAt() != 0 && now - goneSince < calm.toMillis()) {
        open.add(
            new Open(
                problem.notice(),
                problem.since(),
                problem.toldAt(),
                goneSince,
                problem.failedAt()));
      } else if (problem.toldAt() != 0) {
        recovered.add(problem.notice());
      }
    }
  }

  private void see(Sighting sighting, Open known, long now) {
    boolean tell =
        known.toldAt() == 0
            ? now - known.since() >= sighting.patience().toMillis()
            : sighting.failedAt() > known.toldAt() && now - known.toldAt() >= REMIND_MILLIS;
    if (tell) {
      raised.add(sighting.notice());
    }
    open.add(
        new Open(
            tell ? sighting.notice() : known.notice(),
            known.since(),
            tell ? now : known.toldAt(),
            0,
            Math.max(known.failedAt(), sighting.failedAt())));
  }
}
