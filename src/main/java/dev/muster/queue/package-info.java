/**
 * Queues: jobs whose tasks are enqueued one by one. Start from {@link dev.muster.queue.TaskQueue}.
 */
@NullMarked
package dev.muster.queue;

import org.jspecify.annotations.NullMarked;
