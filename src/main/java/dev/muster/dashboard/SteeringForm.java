package dev.muster.dashboard;

import dev.muster.admin.RunInfo;
import dev.muster.admin.SweepInfo;
import dev.muster.admin.SweepLimits;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** Shows what holds a sweep back, and changes its limits. */
final class SteeringForm {
  private SteeringForm() {}

  /** The run's page, with what is particular to a sweep. */
  static Model run(Visit visit) {
    Model page = RunPages.run(visit);
    RunInfo run = visit.run(visit.query().number("id"));
    Optional<SweepInfo> sweep =
        visit.admin().findSweep(run.id()).filter(found -> !run.state().isOver());
    return page.list(
            "sweepWaits",
            sweep.map(SweepInfo::waits).orElse(List.of()),
            why -> new Model().with("why", why))
        .with("steered", sweep.map(found -> found.limits().toString()))
        .with("steerHref", sweep.map(found -> Links.to("steer", "id", run.id())));
  }

  static Model page(Visit visit) {
    RunInfo run = visit.run(visit.query().number("id"));
    SweepLimits limits =
        visit
            .admin()
            .findSweep(run.id())
            .orElseThrow(() -> Refusal.missing("sweep in run " + run.id()))
            .limits();
    return new Model()
        .with("title", "Steer " + run.job() + " " + Formats.label(run))
        .with("rate", text(limits.maxRowsPerSecond()))
        .with("size", text(limits.batchSize()))
        .with("batches", text(limits.maxConcurrentBatches()))
        .with("lag", limits.maxReplicaLag().map(lag -> "" + lag.toMillis()))
        .with("back", Links.run(run.id()))
        .with("href", Links.to("action", "do", Action.STEER, "target", run.id()));
  }

  /** An empty field leaves the job's own limit in force. */
  static SweepLimits read(Fields form) {
    SweepLimits limits = SweepLimits.none();
    limits = given(form, "rate").map(limits::maxRowsPerSecond).orElse(limits);
    limits = given(form, "size").map(limits::batchSize).orElse(limits);
    limits = given(form, "batches").map(limits::maxConcurrentBatches).orElse(limits);
    return form.text("lag").isBlank()
        ? limits
        : limits.maxReplicaLag(Duration.ofMillis(form.number("lag")));
  }

  private static Optional<Integer> given(Fields form, String name) {
    if (form.text(name).isBlank()) {
      return Optional.empty();
    }
    long number = form.number(name);
    if (number != (int) number) {
      throw Refusal.malformed(name + " is " + number + "; give a smaller number.");
    }
    return Optional.of((int) number);
  }

  private static String text(OptionalInt limit) {
    return limit.isPresent() ? "" + limit.getAsInt() : "";
  }
}
