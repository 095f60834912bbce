/**
 * Results go to standard output; progress, logs and errors go to standard error. Stored text
 * reaches the screen only through {@code Terminal}, which spells out control characters. Reads the
 * cluster only through {@code Admin}, and uses no other package of the command line.
 */
@NullMarked
package dev.muster.internal.cli.output;

import org.jspecify.annotations.NullMarked;
