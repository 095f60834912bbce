/**
 * The statements about members, the leader and job definitions. A member's prove its incarnation.
 * It may touch {@code store.run} and {@code store.task}.
 */
@NullMarked
package dev.muster.internal.store.cluster;

import org.jspecify.annotations.NullMarked;
