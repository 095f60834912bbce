/** The command line's entry point. Its workings are in {@code internal.cli}. */
@NullMarked
package dev.muster.cli;

import org.jspecify.annotations.NullMarked;
