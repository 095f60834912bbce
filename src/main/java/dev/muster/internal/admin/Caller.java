package dev.muster.internal.admin;

import org.jspecify.annotations.Nullable;

/**
 * On whose behalf an {@code Admin} acts.
 *
 * @param actor null for the database's role
 * @param via the way in, such as the dashboard
 */
record Caller(@Nullable String actor, String via, Traces traces) {}
