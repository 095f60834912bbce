/** Being told what is wrong. {@code dev.muster.Alerts} turns it on. */
@NullMarked
package dev.muster.alert;

import org.jspecify.annotations.NullMarked;
