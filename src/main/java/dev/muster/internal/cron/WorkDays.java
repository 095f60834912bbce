package dev.muster.internal.cron;

import java.time.LocalDate;
import java.time.ZoneId;
import java.util.function.Predicate;

/**
 * A calendar, as this layer knows it.
 *
 * @param zone where its days begin and end, for a schedule that has no zone
 */
public record WorkDays(ZoneId zone, Predicate<LocalDate> working) {}
