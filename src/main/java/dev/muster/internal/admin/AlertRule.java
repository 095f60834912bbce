package dev.muster.internal.admin;

import dev.muster.admin.JobProblem;
import java.time.Duration;
import java.util.Optional;

/**
 * How long a kind of problem is put up with.
 *
 * @param job empty for every job
 * @param allowed empty if it is never a problem
 */
public record AlertRule(String job, JobProblem.Kind kind, Optional<Duration> allowed) {}
