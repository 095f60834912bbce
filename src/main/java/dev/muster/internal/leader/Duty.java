package dev.muster.internal.leader;

import dev.muster.internal.store.run.AgendaStore;
import java.time.Duration;

/** Something that the leader does on each pass, if the agenda calls for it. */
interface Duty {
  /** Returns how soon it wants another pass. */
  Duration perform(long term, AgendaStore.Agenda agenda, RunWatch runs);
}
