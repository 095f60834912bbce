package dev.muster.dashboard;

import dev.muster.admin.AttemptInfo;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Places instants along a timeline, with its long idle stretches folded into narrow bands. */
final class TimeAxis {
  private static final Duration SHORTEST_FOLD = Duration.ofSeconds(10);
  private static final int MAX_FOLDS = 8;
  private static final double FOLD_WIDTH = 0.025;

  /** A stretch in which no attempt ran. */
  record Gap(Instant from, Duration length) {}

  private final Instant start;
  private final List<Gap> folds = new ArrayList<>();
  private Duration span;

  /** The attempts are in the order that they started. */
  TimeAxis(List<AttemptInfo> attempts) {
    start = attempts.get(0).startedAt();
    Instant busyUntil = start;
    List<Gap> gaps = new ArrayList<>();
    for (AttemptInfo attempt : attempts) {
      gaps.add(new Gap(busyUntil, Duration.between(busyUntil, attempt.startedAt())));
      busyUntil = Collections.max(List.of(busyUntil, attempt.startedAt().plus(attempt.duration())));
    }
    span = Duration.between(start, busyUntil).plusNanos(1_000);
    gaps.sort(Comparator.comparing(Gap::length).reversed());
    for (Gap gap : gaps) {
      if (folds.size() < MAX_FOLDS
          && gap.length().compareTo(SHORTEST_FOLD) > 0
          && gap.length().compareTo(span.dividedBy(10)) > 0) {
        folds.add(gap);
        span = span.minus(gap.length());
      }
    }
    folds.sort(Comparator.comparing(Gap::from));
  }

  List<Gap> folds() {
    return folds;
  }

  /** The time that is drawn, without the folds. */
  Duration span() {
    return span;
  }

  /** From 0 to 1. */
  double position(Instant instant) {
    List<Gap> passed = folds.stream().filter(fold -> instant.isAfter(fold.from())).toList();
    Duration idle = passed.stream().map(Gap::length).reduce(Duration.ZERO, Duration::plus);
    return share(Duration.between(start, instant).minus(idle)) + passed.size() * FOLD_WIDTH;
  }

  /** The position after that much drawn time. */
  double position(Duration drawn) {
    Instant instant = start.plus(drawn);
    for (Gap fold : folds) {
      instant = instant.isAfter(fold.from()) ? instant.plus(fold.length()) : instant;
    }
    return position(instant);
  }

  double share(Duration duration) {
    return duration.toNanos() / (double) span.toNanos() * (1 - folds.size() * FOLD_WIDTH);
  }

  Model band(Gap fold) {
    return new Model()
        .with("x", Formats.percent(position(fold.from())))
        .with("width", Formats.percent(FOLD_WIDTH))
        .with("length", Wording.spacedDuration(fold.length()));
  }
}
