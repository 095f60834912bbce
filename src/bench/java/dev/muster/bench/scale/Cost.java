package dev.muster.bench.scale;

import dev.muster.bench.queue.Report;

/** What some units of work took: tasks, runs or commits. */
record Cost(long units, double millis, long statements, long buffers) {
  double rate() {
    return units * 1e3 / millis;
  }

  double statementsEach() {
    return (double) statements / units;
  }

  double buffersEach() {
    return (double) buffers / units;
  }

  @Override
  public String toString() {
    return Report.format(
        "%,d in %,.0f ms, %,.0f/s; %,d statements, %,d buffers",
        units, millis, rate(), statements, buffers);
  }
}
