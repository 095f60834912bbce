package dev.muster.internal.cli.output;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.SweepInfo;
import dev.muster.admin.SweepLimits;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** What a report shows of a sweep: why it waits, how it is steered, and the versions of its SQL. */
public final class SweepReport {
  private static final int MAX_RANGES = 20;

  private SweepReport() {}

  /** Why the run waits, if it is a sweep. */
  public static List<String> waits(Admin admin, long run) {
    return admin.findSweep(run).map(SweepInfo::waits).orElse(List.of());
  }

  static void addFacts(SweepInfo sweep, Grid facts) {
    sweep.waits().forEach(why -> facts.row("  Waits", new Span(why, Span.Tone.WARNING)));
    Optional.of(sweep.limits().toString())
        .filter(words -> !words.isEmpty())
        .ifPresent(words -> facts.row("  Steered", words));
  }

  static void printVersions(SweepInfo sweep) {
    for (int i = 0; i < sweep.versions().size(); i++) {
      SweepInfo.Version version = sweep.versions().get(i);
      Terminal.print("");
      Terminal.print(
          Span.heading("Version %s, since %s: ".formatted(i + 1, Wording.time(version.since()))),
          version.sql().replaceAll("\\s+", " "));
      version.ranges().stream().limit(MAX_RANGES).forEach(range -> Terminal.print("  " + range));
      if (version.ranges().size() > MAX_RANGES) {
        Terminal.print(
            "  and "
                + Wording.number(version.ranges().size() - MAX_RANGES)
                + " more, which --json lists");
      }
    }
  }

  static ObjectNode json(SweepInfo sweep) {
    return JsonShapes.object()
        .<ObjectNode>set("waits", JsonShapes.strings(sweep.waits()))
        .<ObjectNode>set("limits", json(sweep.limits()))
        .set("versions", JsonShapes.array(sweep.versions(), SweepReport::json));
  }

  public static ObjectNode json(SweepLimits limits) {
    return JsonShapes.object()
        .put("batchSize", orNull(limits.batchSize()))
        .put("maxRowsPerSecond", orNull(limits.maxRowsPerSecond()))
        .put("maxBatches", orNull(limits.maxConcurrentBatches()))
        .put("maxReplicaLagMillis", limits.maxReplicaLag().map(Duration::toMillis).orElse(null));
  }

  private static JsonNode json(SweepInfo.Version version) {
    return JsonShapes.object()
        .put("sql", version.sql())
        .put("since", version.since().toString())
        .set("ranges", JsonShapes.strings(version.ranges()));
  }

  private static @Nullable Integer orNull(OptionalInt value) {
    return value.isPresent() ? value.getAsInt() : null;
  }
}
