/**
 * Election, and the leader's duties: rewind, requeue, close, fire and prune.
 *
 * <p>The leader's lease is its member's. Whoever finds that member dead removes it and takes the
 * lead in one write, raising the term. Each duty's write first locks the scheduler's row under its
 * term, so a former leader that wakes up changes nothing.
 *
 * <p>A pass reads one agenda, which holds only what has changed since the last. {@code RunWatch}
 * keeps the open runs from it and tells each duty which of them need it. A new term, or a failed
 * read, starts from nothing.
 */
@NullMarked
package dev.muster.internal.leader;

import org.jspecify.annotations.NullMarked;
