/**
 * What {@code muster sweep} adds to the library's sweep: the record that makes a repeated command
 * resume it, the trial batch, and this process's node. Uses {@code connect}, {@code input} and
 * {@code output}.
 */
@NullMarked
package dev.muster.internal.cli.sweep;

import org.jspecify.annotations.NullMarked;
