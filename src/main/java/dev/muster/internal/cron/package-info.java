/**
 * Reads cron expressions and finds their firings.
 *
 * <p>This is not left to a library, because cron-utils drops a firing that a clock change skips;
 * the tests compare with it where the two should agree. There are two layers: {@link
 * dev.muster.internal.cron.CronPattern} matches wall clock readings and knows no zone, and {@link
 * dev.muster.internal.cron.ZonedCron} maps them to instants, one stretch of constant offset at a
 * time. Neither reads a clock, so every node finds the same firings.
 */
@NullMarked
package dev.muster.internal.cron;

import org.jspecify.annotations.NullMarked;
