package dev.muster.bench.queue;

import java.util.Locale;
import java.util.stream.Stream;

/** The cases of {@code peers}. */
enum Workload {
  /** A queue of no-op tasks. */
  DRAIN("tasks"),
  /** Daily jobs of one no-op task, all due in the same second. */
  RECURRING("jobs"),
  /** A queue of tasks that each insert a row. */
  TRANSACTION("writes");

  private final String sizeOption;

  Workload(String sizeOption) {
    this.sizeOption = sizeOption;
  }

  static Workload parse(String label) {
    return Stream.of(values())
        .filter(workload -> workload.label().equals(label))
        .findFirst()
        .orElseThrow(() -> new IllegalArgumentException("There is no case \"" + label + "\"."));
  }

  String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  int size(Options options) {
    return options.number(sizeOption);
  }

  boolean isRunBy(String contender) {
    return this == DRAIN || contender.matches("muster|(db-scheduler|quartz)(-tuned)?");
  }
}
