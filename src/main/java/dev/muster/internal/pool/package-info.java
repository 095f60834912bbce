/**
 * The connection pool that Muster opens for itself, in the library and on the command line. No
 * message here holds a URL, which may hold a password.
 *
 * <p>Being a guest on the application's connections: Muster never works in a transaction that it
 * did not begin, and gives each session back as it found it.
 *
 * <p>{@code Proxies} serves any package that must stand in for a JDBC interface.
 */
@NullMarked
package dev.muster.internal.pool;

import org.jspecify.annotations.NullMarked;
