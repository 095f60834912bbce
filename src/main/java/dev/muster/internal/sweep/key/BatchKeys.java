package dev.muster.internal.sweep.key;

/** The keys of one batch, with how many rows lay among them when they were read. */
public record BatchKeys(KeyRange range, int rows) {}
