/**
 * Reaches the database that psql would reach with the same URL, files and variables. Uses only
 * {@code input} and {@code output}. A URL is never repeated, since it may hold a password.
 */
@NullMarked
package dev.muster.internal.cli.connect;

import org.jspecify.annotations.NullMarked;
