package dev.muster.internal.sweep.key;

import java.time.Duration;

/**
 * The signs of strain to which a sweep adapts by itself.
 *
 * @param batchTime the time that a batch should take, or zero
 * @param walBytesPerSecond the most that the server may write, or 0 for any
 * @param archiveBacklog the most WAL files that may wait to be archived, or -1 for any
 * @param lockWaiters the most sessions that may wait for a batch's locks, or -1 for any
 */
public record Regulation(
    Duration batchTime, long walBytesPerSecond, int archiveBacklog, int lockWaiters) {}
