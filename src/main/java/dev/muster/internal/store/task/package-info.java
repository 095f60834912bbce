/**
 * The statements that change tasks: claims, commits, outcomes, requeues and plans. Each proves its
 * claim by the task's token. It may touch only {@code sql} and the packages below that.
 *
 * <p>Statements on the queue leave the planner one way to go, since a new run is never in the
 * statistics: they reach the partial indexes through {@code run_id + 0}, probe in correlated
 * subqueries, and update by {@code ctid}.
 */
@NullMarked
package dev.muster.internal.store.task;

import org.jspecify.annotations.NullMarked;
