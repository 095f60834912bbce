package dev.muster.internal.member;

import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.store.cluster.MemberStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Gets a node its member row. If the name is taken, a further heartbeat from its holder means a
 * duplicate; silence means that this is the holder's restart.
 */
final class Admission {
  private final NodeSettings settings;
  private final MemberStore members;
  private final Events events;
  private MemberStore.@Nullable Holder watched;
  private long watchedSince;

  Admission(NodeSettings settings, MemberStore members, Events events) {
    this.settings = settings;
    this.members = members;
    this.events = events;
  }

  /** One try. Empty while it is too early to tell. */
  Optional<MemberStore.Incarnation> attempt(int pid, @Nullable Instant joinedAt, boolean draining) {
    var applicant =
        new MemberStore.Applicant(
            settings.name(), settings.threads(), settings.heartbeat(), settings.lease());
    Optional<MemberStore.Incarnation> joined = members.join(applicant, pid, joinedAt, draining);
    if (joined.isEmpty()) {
      members.holder(settings.name()).ifPresent(this::watch);
    }
    return joined;
  }

  private void watch(MemberStore.Holder holder) {
    if (watched == null
        || watched.id() != holder.id()
        || holder.heartbeatAt().isBefore(watched.heartbeatAt())) { // the clock stepped back
      watched = holder;
      watchedSince = System.nanoTime();
    } else if (!holder.heartbeatAt().equals(watched.heartbeatAt())) {
      watched = null;
      throw new MusterException(
          "a live member of scheduler %s is already named %s; give each node its own nodeName, or leave it unset for a unique one"
              .formatted(Texts.quote(settings.scheduler()), Texts.quote(settings.name())));
    } else if (holder.dead()
        && System.nanoTime() - watchedSince > holder.heartbeat().toNanos() * 3 / 2) {
      // The wait gives a holder that was only cut off by a database restart the time to return.
      events.requeued(members.replace(holder));
    }
  }
}
