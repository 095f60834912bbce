/**
 * Reads the dates in iCalendar files and in lists.
 *
 * <p>What could mean two sets of dates is refused, with its line or event. Only {@link
 * dev.muster.internal.dates.EventReader} and {@link dev.muster.internal.dates.CalendarEvent} use
 * ical4j, so a list needs no library.
 */
@NullMarked
package dev.muster.internal.dates;

import org.jspecify.annotations.NullMarked;
