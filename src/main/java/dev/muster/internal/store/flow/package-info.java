/**
 * The statements that move workflows on, and that repair and backfill runs.
 *
 * <p>A workflow's run holds its graph, and has one task for each step. That task is <em>held</em>:
 * it waits with a due time that never comes, so no node claims it and the run stays open, whichever
 * release leads. When a step's needs are met, the leader opens a run of the step's job, and when
 * that closes, it ends the step's task. A step with an {@code each} need is planned with all its
 * tasks held, and the leader lets each go once its namesakes have succeeded.
 *
 * <p>Every such decision rests on things that have ended, which stay so while the workflow's run is
 * open. A repair changes them only while it is closed, and reopening it begins a new round.
 */
@NullMarked
package dev.muster.internal.store.flow;

import org.jspecify.annotations.NullMarked;
