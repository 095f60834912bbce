/**
 * One class a command: its options, and the steps it takes. May use every other package of the
 * command line, and only {@code MusterCli} uses it.
 */
@NullMarked
package dev.muster.internal.cli.command;

import org.jspecify.annotations.NullMarked;
