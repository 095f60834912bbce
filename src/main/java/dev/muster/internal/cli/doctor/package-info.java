/**
 * The checks of {@code muster doctor}. They only read, through a {@code Session}, and print
 * nothing.
 */
@NullMarked
package dev.muster.internal.cli.doctor;

import org.jspecify.annotations.NullMarked;
