package dev.muster.internal.cli.output;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.internal.text.Wording;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;

/**
 * A schedule in words, with its next firings.
 *
 * @param given the zone in which to show a period's firings
 */
public record FiringList(Schedule schedule, ZoneId given, Instant after, int count) {

  public ObjectNode json() {
    return JsonShapes.object()
        .put("schedule", schedule.toString())
        .put("description", schedule.describe())
        .put("zone", zone().getId())
        .set("next", JsonShapes.strings(schedule.next(after, count)));
  }

  /** With how far off each firing is, if they are counted from now. */
  public void print(boolean fromNow) {
    Terminal.print(schedule.describe());
    List<Instant> firings = schedule.next(after, count);
    Grid grid = new Grid("", "");
    firings.forEach(
        at -> grid.row(Wording.firing(at, zone()), fromNow ? Wording.relative(at, after) : ""));
    grid.printSection();
    if (firings.size() < count) {
      Terminal.print(
          firings.isEmpty() ? "It does not fire again." : "It does not fire after that.");
    }
  }

  private ZoneId zone() {
    return schedule.zone().orElse(given);
  }
}
