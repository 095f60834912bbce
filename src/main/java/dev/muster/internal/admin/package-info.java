/**
 * Implements {@link dev.muster.admin.Admin}, and owns the read-only queries behind it and behind
 * the command line: one view for each subject.
 *
 * <p>A view may read any of Muster's tables, but changes no row and takes no row's lock. Where it
 * calls {@code write}, that is only for a transaction to hold its planner settings. Whatever steers
 * the cluster goes through {@code Controls} to the stores.
 */
@NullMarked
package dev.muster.internal.admin;

import org.jspecify.annotations.NullMarked;
