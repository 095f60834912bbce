package dev.muster.internal.leader;

import dev.muster.internal.runtime.Loop;
import dev.muster.internal.store.cluster.JobStore;
import dev.muster.internal.store.run.AgendaStore;
import java.time.Duration;

/** Falls back to the remaining members' job definitions when a member has gone. */
final class Adopting implements Duty {
  private final JobStore jobs;
  private String members = "";

  Adopting(JobStore jobs) {
    this.jobs = jobs;
  }

  @Override
  public Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs) {
    if (agenda.members().equals(members) || !jobs.adopt(term)) {
      return Loop.UNTIL_WOKEN;
    }
    members = agenda.members();
    return Duration.ZERO;
  }
}
