/**
 * What queues add to the tasks' table: enqueuing, failed tasks, and pruning by age.
 *
 * <p>A queue is a job with one run that never ends. Its tasks are claimed, fenced and retried as
 * any other's. The run's id is a hash of the queue's name, so a producer writes only its own rows.
 */
@NullMarked
package dev.muster.internal.store.queue;

import org.jspecify.annotations.NullMarked;
