package dev.muster.internal.runtime;

import dev.muster.job.Job;
import java.util.List;

/** A job, and the only task names that this node handles in it; empty if it handles any. */
public record JobDefinition(Job job, List<String> taskNames) {}
