/**
 * Runs claims on threads, and records their outcomes. It may touch {@code transaction}, {@code
 * claim} and the stores.
 *
 * <p>Nothing here is relied on for safety. Interrupts, stop flags and the local lease only save
 * wasted work: every outcome, checkpoint and task transaction is fenced by the claim's token in the
 * database.
 */
@NullMarked
package dev.muster.internal.execute;

import org.jspecify.annotations.NullMarked;
