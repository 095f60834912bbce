/** Reads a user's SQL, fills its placeholders, and sends it. It uses no other sweep package. */
@NullMarked
package dev.muster.internal.sweep.template;

import org.jspecify.annotations.NullMarked;
