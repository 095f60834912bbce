package dev.muster.internal.leader;

import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.flow.GateStore;
import dev.muster.internal.store.run.AgendaStore;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides held tasks as their namesakes end. It looks through a step's tasks when it first sees the
 * step and when an earlier one closes; between those it hears only of the tasks that have ended.
 */
final class Gating implements Duty {
  private static final int MAX_WRITES = 20;
  private static final long LOOKED_THROUGH = -1;

  private final GateStore store;
  private final Map<Long, Map<GateStore.Gated, Gate>> byWorkflow = new HashMap<>();

  /** By run, the gates that its tasks' endings concern. */
  private final Map<Long, Set<Gate>> concerned = new HashMap<>();

  private final Set<Gate> busy = new LinkedHashSet<>();
  private @Nullable String snapshot;
  private @Nullable RunWatch watched;

  /** What is left to decide in one run. */
  private static final class Gate {
    final GateStore.Gated run;
    final Set<String> names = new LinkedHashSet<>();
    long lookAfter;

    Gate(GateStore.Gated run) {
      this.run = run;
    }

    List<Long> runs() {
      return Stream.concat(Stream.of(run.run()), run.needs().stream().map(GateStore.Earlier::run))
          .toList();
    }
  }

  Gating(GateStore store) {
    this.store = store;
  }

  /** Replaces the workflow's gated runs. One that differs in any way is looked through afresh. */
  void watch(long workflow, List<GateStore.Gated> runs) {
    Map<GateStore.Gated, Gate> before =
        Objects.requireNonNullElseGet(byWorkflow.remove(workflow), HashMap::new);
    for (GateStore.Gated run : runs) {
      Gate known = before.remove(run);
      Gate gate = known != null ? known : new Gate(run);
      byWorkflow.computeIfAbsent(workflow, id -> new HashMap<>()).put(run, gate);
      if (known == null) {
        gate.runs().forEach(id -> concerned.computeIfAbsent(id, any -> new HashSet<>()).add(gate));
        busy.add(gate);
      }
    }
    for (Gate gone : before.values()) {
      busy.remove(gone);
      gone.runs()
          .forEach(
              id ->
                  concerned.computeIfPresent(
                      id, (any, gates) -> gates.remove(gone) && gates.isEmpty() ? null : gates));
    }
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    // When the leader reads every run afresh, or after a failure, endings may have been missed.
    String since = runs.equals(watched) ? snapshot : null;
    if (!runs.equals(watched)) {
      byWorkflow.keySet().stream()
          .filter(id -> !runs.isStarted(id))
          .toList()
          .forEach(id -> watch(id, List.of()));
    }
    watched = runs;
    snapshot = null;
    if (byWorkflow.isEmpty()) {
      return Loop.UNTIL_WOKEN;
    }
    GateStore.Endings endings = store.ended(since);
    if (since == null || endings.tasks().size() >= GateStore.MAX_ENDINGS) {
      byWorkflow.values().forEach(gates -> gates.values().forEach(this::lookThrough));
    } else {
      endings.tasks().forEach(this::hear);
    }
    boolean endedSome = false;
    for (Gate gate : busy.stream().limit(MAX_WRITES).toList()) {
      busy.remove(gate);
      if (decide(term, gate)) {
        endedSome = true;
        runs.attend(gate.run.run());
      }
      if (gate.lookAfter != LOOKED_THROUGH || !gate.names.isEmpty()) {
        busy.add(gate);
      }
    }
    snapshot = endings.snapshot();
    return endedSome || !busy.isEmpty() ? Duration.ZERO : Loop.UNTIL_WOKEN;
  }

  private void hear(GateStore.Ended task) {
    for (Gate gate : concerned.getOrDefault(task.runId(), Set.of())) {
      boolean own = gate.run.run() == task.runId();
      if (own ? task.plan() : gate.names.size() >= GateStore.MAX_ENDINGS) {
        lookThrough(gate);
      } else if (!own && gate.lookAfter != 0) {
        gate.names.add(task.name());
        busy.add(gate);
      }
    }
  }

  private void lookThrough(Gate gate) {
    gate.names.clear();
    gate.lookAfter = 0;
    busy.add(gate);
  }

  /** Whether some task was ended, and not let go. */
  private boolean decide(long term, Gate gate) {
    boolean endedSome = false;
    if (!gate.names.isEmpty()) {
      List<String> names = gate.names.stream().limit(GateStore.BATCH).toList();
      names.forEach(gate.names::remove);
      endedSome =
          store.decide(term, gate.run, names).filter(GateStore.Decided::endedSome).isPresent();
    }
    if (gate.lookAfter != LOOKED_THROUGH) {
      Optional<GateStore.Decided> decided = store.decideAfter(term, gate.run, gate.lookAfter);
      gate.lookAfter = decided.flatMap(GateStore.Decided::resumeAfter).orElse(LOOKED_THROUGH);
      endedSome |= decided.filter(GateStore.Decided::endedSome).isPresent();
    }
    return endedSome;
  }
}
