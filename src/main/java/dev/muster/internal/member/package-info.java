/**
 * Keeps a node in the cluster, and tells its listeners what happens there. The heartbeat keeps the
 * node's {@link dev.muster.internal.member.Lease}, which is all that other parts see of it. It may
 * touch the stores.
 */
@NullMarked
package dev.muster.internal.member;

import org.jspecify.annotations.NullMarked;
