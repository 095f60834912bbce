/**
 * Decides what to claim, and holds the claims. It may touch {@code member} and the stores.
 *
 * <p>A claim is held from the reply that grants it until its outcome is written. A task that names
 * this member but is not held is handed back, and a claim that is held but no longer names this
 * member is interrupted, so lost replies heal by themselves.
 *
 * <p>What a node believes is waiting comes from polls, probes and its own claims. It only decides
 * what to ask for: each claim checks the run, the task and the limits again in the database.
 */
@NullMarked
package dev.muster.internal.claim;

import org.jspecify.annotations.NullMarked;
