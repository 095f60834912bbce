/**
 * The connection pool that Muster opens for itself, in the library and on the command line. No
 * message here holds a URL, which may hold a password.
 */
@NullMarked
package dev.muster.internal.pool;

import org.jspecify.annotations.NullMarked;
