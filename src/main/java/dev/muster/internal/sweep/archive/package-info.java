/**
 * Moves or copies a batch's rows, with their children, to a table, another database or files. It is
 * a sweep's handler, and uses {@code walk}, {@code key} and {@code template}.
 *
 * <p>The invariant is that a task has at most one copy outside its own database that the checkpoint
 * does not vouch for. A batch deletes its rows without committing, makes their copy durable under a
 * new receipt, and then commits the delete with a checkpoint that holds the receipt. Before
 * anything else, the next batch or the next owner compares the two: the copy stays if the receipts
 * are equal, and is removed if not. It is never reused, since the rows may have changed in between.
 */
@NullMarked
package dev.muster.internal.sweep.archive;

import org.jspecify.annotations.NullMarked;
