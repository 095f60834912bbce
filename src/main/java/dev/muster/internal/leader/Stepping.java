package dev.muster.internal.leader;

import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.flow.FlowRun;
import dev.muster.internal.store.flow.FlowStore;
import dev.muster.internal.store.run.AgendaStore;
import dev.muster.job.RunState;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Moves on each workflow whose run, or one of whose steps' runs, has changed. */
final class Stepping implements Duty {
  private static final int MAX_RUNS = 50;

  private final FlowStore store;
  private final Gating gating;
  private final Set<Long> changed = new LinkedHashSet<>();
  private final Set<Long> parked = new HashSet<>();
  private String members = "";

  Stepping(FlowStore store, Gating gating) {
    this.store = store;
    this.gating = gating;
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    agenda.runs().stream()
        .map(AgendaStore.ChangedRun::workflow)
        .filter(id -> id != 0)
        .forEach(changed::add);
    if (!members.equals(agenda.members())) {
      members = agenda.members();
      changed.addAll(parked);
      parked.clear();
    }
    boolean moved = false;
    for (long id : changed.stream().limit(MAX_RUNS).toList()) {
      changed.remove(id);
      try {
        moved |= move(term, id, runs);
      } catch (RuntimeException e) {
        changed.add(id); // at the back, so that it holds up no other
        throw e;
      }
    }
    return moved || !changed.isEmpty() ? Duration.ZERO : Loop.UNTIL_WOKEN;
  }

  private boolean move(long term, long id, RunWatch runs) {
    FlowRun run =
        store.read(id).filter(found -> found.head().state() == RunState.RUNNING).orElse(null);
    if (run == null) {
      gating.watch(id, List.of());
      return false;
    }
    StepMoves moves = new StepMoves(run);
    gating.watch(id, moves.gated);
    if (moves.parked) {
      parked.add(id);
    }
    if (!moves.isEmpty()) {
      store.move(term, run, moves.endings, moves.starts);
    }
    runs.attend(id);
    return !moves.isEmpty();
  }
}
