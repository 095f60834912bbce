/**
 * Table sweeps: jobs that walk tables in key order, a batch and a checkpoint at a time. Start at
 * {@link dev.muster.sweep.Sweep}.
 */
@NullMarked
package dev.muster.sweep;

import org.jspecify.annotations.NullMarked;
