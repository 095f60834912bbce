/**
 * Walks one task's range, a batch at a time. It uses {@code key} and {@code template}, and reaches
 * the cluster only through {@code SweepContext}.
 *
 * <p>The invariant is that a table's tasks hold disjoint key ranges whose union is the range fixed
 * at planning, and that within each range exactly the keys up to the cursor are done. A range lives
 * in its task's payload, and changes only by a split: one fenced write that shortens it and queues
 * the rest, at a point beyond the cursor. The cursor lives in the checkpoint, and moves only in the
 * transaction that holds the batch's writes. Neither write changes the other's fact, so they need
 * not be in one database.
 */
@NullMarked
package dev.muster.internal.sweep.walk;

import org.jspecify.annotations.NullMarked;
