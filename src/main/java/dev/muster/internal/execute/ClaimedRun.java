package dev.muster.internal.execute;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.store.task.ClaimStore;
import dev.muster.job.RunContext;
import java.time.Instant;
import java.util.Map;

/** A claim's run, as users see it. */
interface ClaimedRun extends RunContext {
  Claim claim();

  @Override
  default String job() {
    return claim().run().job().name();
  }

  @Override
  default long runId() {
    return claim().run().id();
  }

  @Override
  default long runNumber() {
    return claim().run().row().number();
  }

  @Override
  default Instant fireTime() {
    ClaimStore.Queued queued = claim().row().queued();
    return queued == null ? claim().run().row().fireTime() : queued.fireTime();
  }

  @Override
  default Map<String, String> parameters() {
    return claim().run().row().parameters();
  }
}
