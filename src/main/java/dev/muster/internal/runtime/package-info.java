/**
 * What every part of a node runs on: its settings, its background loops, and the signals that wake
 * them. It touches no database.
 */
@NullMarked
package dev.muster.internal.runtime;

import org.jspecify.annotations.NullMarked;
