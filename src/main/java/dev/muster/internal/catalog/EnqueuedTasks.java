package dev.muster.internal.catalog;

/** Marks the task source of a queue's job, whose tasks are enqueued and never planned. */
public interface EnqueuedTasks {}
