/**
 * Creates and upgrades Muster's schema, and checks that it fits. It may touch only {@code sql} and
 * {@code pool}.
 */
@NullMarked
package dev.muster.internal.migration;

import org.jspecify.annotations.NullMarked;
