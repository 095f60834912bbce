/**
 * Finds problems and queues news of them.
 *
 * <p>Any node may check. It reads the state's version, and commits the next state together with its
 * news only if the version still stands. So a change is queued once, however nodes race or die, and
 * delivery is an ordinary queue's: retried, taken over, and at least once.
 */
@NullMarked
package dev.muster.internal.alert;

import org.jspecify.annotations.NullMarked;
