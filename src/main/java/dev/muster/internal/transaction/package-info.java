/**
 * A task's connections, its transaction, and the fence that makes that exactly-once. It may touch
 * {@code claim} and the stores.
 */
@NullMarked
package dev.muster.internal.transaction;

import org.jspecify.annotations.NullMarked;
