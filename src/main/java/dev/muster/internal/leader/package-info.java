/**
 * Election, and the leader's duties: rewind, requeue, close, fire and prune.
 *
 * <p>The leader's lease is its member's. Whoever finds that member dead removes it and takes the
 * lead in one write, raising the term. Each duty's write first locks the scheduler's row under its
 * term, so a former leader that wakes up changes nothing.
 */
@NullMarked
package dev.muster.internal.leader;

import org.jspecify.annotations.NullMarked;
