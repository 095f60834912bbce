/**
 * How a statement reaches PostgreSQL: connections, schema names, and round trips. It knows no table
 * but the scheduler's.
 *
 * <p>A state change is one round trip with a small reply, so a frozen node holds no lock.
 */
@NullMarked
package dev.muster.internal.sql;

import org.jspecify.annotations.NullMarked;
