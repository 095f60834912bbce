/**
 * Finds a sweep's tables, cuts them into tasks, and tries its SQL out. It may use the other sweep
 * packages, and commits nothing to a swept table.
 */
@NullMarked
package dev.muster.internal.sweep.plan;

import org.jspecify.annotations.NullMarked;
