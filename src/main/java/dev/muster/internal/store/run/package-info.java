/**
 * The statements of a run's life: open or fire, start, stop, close, retry and prune. Each decides
 * under the scheduler's lock, and the leader's prove their term. Only the count of a run's tasks is
 * made without it. It may touch {@code store.task}.
 */
@NullMarked
package dev.muster.internal.store.run;

import org.jspecify.annotations.NullMarked;
