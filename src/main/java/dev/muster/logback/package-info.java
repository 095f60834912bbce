/** An appender for Logback, which must be on the class path. */
@NullMarked
package dev.muster.logback;

import org.jspecify.annotations.NullMarked;
