package dev.muster.dashboard;

import dev.muster.admin.StepInfo;
import dev.muster.internal.text.Texts;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Draws a workflow from left to right. A step stands one column after the last that it needs, and a
 * need that spans columns gets a lane of its own through them, so that no line crosses a step.
 */
final class StepChart {
  private static final int WIDTH = 148;
  private static final int HEIGHT = 58;
  private static final int COLUMN = WIDTH + 40;
  private static final int GAP = 12;
  private static final int MAX_NAME = 16;

  /** A chart up to this wide is shrunk to fit the page, and a wider one scrolls. */
  private static final int MOST_TO_FIT = 1_520;

  /** A step's box, or a lane's passage through one column. */
  private static final class Slot {
    final int column;
    final int height;
    final Set<Slot> before = new LinkedHashSet<>();
    double top;

    Slot(int column, int height) {
      this.column = column;
      this.height = height;
    }

    int middle() {
      return (int) top + height / 2;
    }

    double wanted() {
      return before.stream().mapToInt(Slot::middle).average().orElse(0);
    }
  }

  private record Lane(String from, String kind, int column) {}

  private record Line(Slot from, Slot to, String kind) {}

  private final List<List<Slot>> columns = new ArrayList<>();
  private final Map<String, Slot> boxes = new HashMap<>();
  private final Map<Lane, Slot> lanes = new HashMap<>();

  /** With whether it is on the critical path. */
  private final Map<Line, Boolean> lines = new LinkedHashMap<>();

  private StepChart(List<StepInfo> steps) {
    String lastCritical = "";
    for (StepInfo step : steps) {
      int column =
          step.needs().keySet().stream().mapToInt(need -> box(need).column + 1).max().orElse(0);
      Slot box = add(column, HEIGHT);
      boxes.put(step.name(), box);
      for (Map.Entry<String, String> need : step.needs().entrySet()) {
        String kind = need.getValue().contains("+") ? "all" : need.getValue();
        connect(need.getKey(), box, kind, step.critical() && need.getKey().equals(lastCritical));
      }
      lastCritical = step.critical() ? step.name() : lastCritical;
    }
    columns.forEach(StepChart::arrange);
    double top = slots().mapToDouble(slot -> slot.top).min().orElse(0);
    slots().forEach(slot -> slot.top += 2 - top);
  }

  /** The steps come after those that they need. */
  static Model of(List<StepInfo> steps) {
    StepChart chart = new StepChart(steps);
    int width = (chart.columns.size() - 1) * COLUMN + WIDTH + 4;
    return new Model()
        .with("width", width)
        .with(
            "height",
            chart.slots().mapToInt(slot -> (int) slot.top + slot.height).max().orElse(0) + 2)
        .with("fits", width <= MOST_TO_FIT)
        .list(
            "lines",
            chart.lines.entrySet().stream().sorted(Map.Entry.comparingByValue()).toList(),
            line ->
                new Model()
                    .with("kind", line.getKey().kind())
                    .with("critical", line.getValue())
                    .with("path", path(line.getKey())))
        .list(
            "boxes",
            steps,
            step ->
                StepPages.row(step)
                    .with("short", Texts.cut(step.name(), MAX_NAME))
                    .with("x", 2 + chart.box(step.name()).column * COLUMN)
                    .with("y", (int) chart.box(step.name()).top));
  }

  private void connect(String need, Slot box, String kind, boolean critical) {
    Slot from = box(need);
    while (!from.equals(box)) {
      int column = from.column + 1;
      Slot to =
          column == box.column
              ? box
              : lanes.computeIfAbsent(new Lane(need, kind, column), lane -> add(column, 0));
      to.before.add(from);
      lines.merge(new Line(from, to, kind), critical, Boolean::logicalOr);
      from = to;
    }
  }

  /** Puts each slot level with what leads to it, as far as the others leave room. */
  private static void arrange(List<Slot> column) {
    column.sort(Comparator.comparingDouble(Slot::wanted));
    double free = Double.NEGATIVE_INFINITY;
    for (Slot slot : column) {
      slot.top = Math.max(free, slot.wanted() - slot.height / 2.0);
      free = slot.top + slot.height + GAP;
    }
    double pushed =
        column.stream().mapToDouble(slot -> slot.middle() - slot.wanted()).average().orElse(0);
    column.forEach(slot -> slot.top = Math.rint(slot.top - pushed));
  }

  private static String path(Line line) {
    int start = 2 + line.from().column * COLUMN + WIDTH;
    int end = 2 + line.to().column * COLUMN;
    return "M%s %sC%3$s %2$s %3$s %4$s %5$s %4$sh%6$s"
        .formatted(
            start,
            line.from().middle(),
            (start + end) / 2,
            line.to().middle(),
            end,
            line.to().height == 0 ? WIDTH : 0);
  }

  private Slot add(int column, int height) {
    if (columns.size() == column) {
      columns.add(new ArrayList<>());
    }
    Slot slot = new Slot(column, height);
    columns.get(column).add(slot);
    return slot;
  }

  private Slot box(String step) {
    return Objects.requireNonNull(boxes.get(step));
  }

  private Stream<Slot> slots() {
    return columns.stream().flatMap(List::stream);
  }
}
