/**
 * Reads option values and SQL files as people type and save them. Uses no other package of the
 * command line.
 */
@NullMarked
package dev.muster.internal.cli.input;

import org.jspecify.annotations.NullMarked;
