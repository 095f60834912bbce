package dev.muster.internal.admin;

import java.sql.Connection;
import org.jspecify.annotations.Nullable;

/**
 * On whose behalf an {@code Admin} acts.
 *
 * @param actor null for the database's role
 * @param via the way in, such as the dashboard
 * @param transaction the one that its calls join, if it was given one
 */
record Caller(
    @Nullable String actor, String via, Traces traces, @Nullable Connection transaction) {}
