/** What the Spring integration tells the test kit. */
@NullMarked
package dev.muster.internal.wiring;

import org.jspecify.annotations.NullMarked;
