package dev.muster.metrics;

import dev.muster.event.LeaderEvent;
import dev.muster.event.RunEvent;
import dev.muster.event.TaskEvent;
import dev.muster.job.RunState;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.util.Locale;

/** The counters and timers of what this node does, in one registry. */
record EventMeters(MeterRegistry registry, JobTags tags) {
  void record(TaskEvent event) {
    if (event.type() == TaskEvent.Type.REQUEUED) {
      requeues(tags.of(event.job())).increment();
    } else if (event.type() != TaskEvent.Type.STARTED) {
      timer("muster.task.duration", "Attempts that ended on this node", event.job(), event.type())
          .record(event.duration());
    }
  }

  void record(RunEvent event) {
    if (event.state() == RunState.SKIPPED) {
      skips(tags.of(event.job())).increment();
    } else if (event.result().isPresent()) {
      timer("muster.run.duration", "Runs that this node closed", event.job(), event.state())
          .record(event.result().get().duration());
    }
  }

  void record(LeaderEvent event) {
    if (event.elected()) {
      elections().increment();
    }
  }

  Counter requeues(Tags job) {
    return counter("muster.task.requeues", "Tasks that lost their owner or hung", job);
  }

  Counter skips(Tags job) {
    return counter(
        "muster.firings.skipped", "Firings that the overlap or misfire policy passed over", job);
  }

  Counter elections() {
    return counter("muster.leader.elections", "Times that this node was elected", tags.scheduler());
  }

  private Counter counter(String name, String description, Tags own) {
    return Counter.builder(name).description(description).tags(own).register(registry);
  }

  private Timer timer(String name, String description, String job, Enum<?> outcome) {
    return Timer.builder(name)
        .description(description)
        .tags(tags.of(job))
        .tag("outcome", outcome.name().toLowerCase(Locale.ROOT))
        .register(registry);
  }
}
