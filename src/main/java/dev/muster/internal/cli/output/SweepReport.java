package dev.muster.internal.cli.output;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.SweepInfo;
import dev.muster.admin.SweepLimits;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a report shows of a sweep: why it waits, how it is steered, and the versions of its SQL. */
public final class SweepReport {
  private static final int MAX_RANGES = 20;

  /** A range's table, its start and its end. */
  private static final Pattern RANGE =
      Pattern.compile("(.*?)(?:#\\d+)? ((?:from|after) '.*') to ('.*')(?: \\(not finished\\))?");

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
      inWalkOrder(sweep, version).stream()
          .limit(MAX_RANGES)
          .forEach(range -> Terminal.print("  " + range));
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
        .set("versions", JsonShapes.array(sweep.versions(), version -> json(sweep, version)));
  }

  public static ObjectNode json(SweepLimits limits) {
    return JsonShapes.object()
        .put("batchSize", orNull(limits.batchSize()))
        .put("maxRowsPerSecond", orNull(limits.maxRowsPerSecond()))
        .put("maxBatches", orNull(limits.maxConcurrentBatches()))
        .put("maxReplicaLagMillis", limits.maxReplicaLag().map(Duration::toMillis).orElse(null));
  }

  private static JsonNode json(SweepInfo sweep, SweepInfo.Version version) {
    return JsonShapes.object()
        .put("sql", version.sql())
        .put("since", version.since().toString())
        .set("ranges", JsonShapes.strings(inWalkOrder(sweep, version)));
  }

  private static List<String> inWalkOrder(SweepInfo sweep, SweepInfo.Version version) {
    List<String> all = sweep.versions().stream().flatMap(one -> one.ranges().stream()).toList();
    return chained(all).stream().filter(Set.copyOf(version.ranges())::contains).toList();
  }

  /**
   * Only PostgreSQL can compare keys, so each range is put behind the one that ends at its start.
   */
  static List<String> chained(List<String> ranges) {
    Map<String, String> byStart = new HashMap<>();
    Map<String, String> ends = new HashMap<>();
    for (String range : ranges) {
      Matcher parts = RANGE.matcher(range);
      if (parts.matches()) {
        byStart.put(parts.group(1) + " " + parts.group(2), range);
        ends.put(range, parts.group(1) + " after " + parts.group(3));
      }
    }
    Set<String> firsts = new LinkedHashSet<>(ranges);
    ends.values().forEach(end -> firsts.remove(byStart.get(end)));
    Set<String> ordered = new LinkedHashSet<>();
    for (String first : firsts) {
      String range = first;
      while (range != null && ordered.add(range)) {
        range = byStart.get(ends.getOrDefault(range, ""));
      }
    }
    ordered.addAll(ranges);
    return List.copyOf(ordered);
  }

  private static @Nullable Integer orNull(OptionalInt value) {
    return value.isPresent() ? value.getAsInt() : null;
  }
}
