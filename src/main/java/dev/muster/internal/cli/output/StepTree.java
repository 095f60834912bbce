package dev.muster.internal.cli.output;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.StepInfo;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A workflow's steps as a tree. Each stands under the last of the steps that it needs. */
final class StepTree {
  private StepTree() {}

  static void print(List<StepInfo> steps) {
    Map<String, Integer> order = new HashMap<>();
    Map<String, List<StepInfo>> under = new HashMap<>();
    for (StepInfo step : steps) {
      order.put(step.name(), order.size());
      String parent =
          step.needs().keySet().stream()
              .max(Comparator.comparing(name -> order.getOrDefault(name, 0)))
              .orElse("");
      under.computeIfAbsent(parent, name -> new ArrayList<>()).add(step);
    }
    Grid grid = new Grid("STEP", "STATE", "RUN>", "DONE>", "TOOK>", "NEEDS", "NOTE");
    under.getOrDefault("", List.of()).forEach(root -> add(grid, under, root, "", ""));
    grid.printSection();
    if (steps.stream().anyMatch(StepInfo::critical)) {
      Terminal.print(new Span("* is on the path that decides the duration", Span.Tone.QUIET));
    }
  }

  static ObjectNode json(StepInfo step) {
    ObjectNode shape =
        JsonShapes.object()
            .put("name", step.name())
            .put("state", Wording.word(step.state()))
            .put("runId", step.runId().isPresent() ? Long.valueOf(step.runId().getAsLong()) : null)
            .put("totalTasks", step.totalTasks())
            .put("succeededTasks", step.succeededTasks())
            .put("failedTasks", step.failedTasks())
            .put("cancelledTasks", step.cancelledTasks())
            .put("durationMillis", step.duration().toMillis())
            .put("critical", step.critical())
            .put("note", step.note().orElse(null));
    ObjectNode needs = shape.putObject("needs");
    step.needs().forEach(needs::put);
    return shape;
  }

  private static void add(
      Grid grid, Map<String, List<StepInfo>> under, StepInfo step, String branch, String indent) {
    grid.row(
        branch + step.name() + (step.critical() ? " *" : ""),
        Span.state(Wording.word(step.state())),
        step.runId().isPresent() ? step.runId().getAsLong() : "",
        step.runId().isPresent()
            ? Wording.number(step.succeededTasks()) + "/" + Wording.number(step.totalTasks())
            : "",
        step.duration().isZero() ? "" : Wording.duration(step.duration()),
        Texts.cut(
            step.needs().entrySet().stream()
                .map(need -> need.getValue() + "(" + need.getKey() + ")")
                .collect(Collectors.joining(" ")),
            60),
        Texts.cut(step.note().orElse(""), 160));
    List<StepInfo> next = under.getOrDefault(step.name(), List.of());
    List<String> lines =
        Terminal.hasUnicode() ? List.of("├ ", "└ ", "│ ") : List.of("+ ", "` ", "| ");
    for (int i = 0; i < next.size(); i++) {
      boolean last = i == next.size() - 1;
      add(
          grid,
          under,
          next.get(i),
          indent + lines.get(last ? 1 : 0),
          indent + (last ? "  " : lines.get(2)));
    }
  }
}
