/**
 * Shared data and locks, which need no node. It may touch only {@code sql} and the packages below
 * that.
 */
@NullMarked
package dev.muster.internal.store.shared;

import org.jspecify.annotations.NullMarked;
