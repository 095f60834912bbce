package dev.muster.internal.graph;

import dev.muster.internal.text.Texts;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** A workflow's steps, each after all that it needs. */
public final class StepGraph {
  private final Map<String, List<Edge>> steps;

  /** What a step needs of another. */
  public enum Kind {
    ALL,
    EACH,
    FAILED,
    ENDED
  }

  /** One need. */
  public record Edge(Kind kind, String step) {}

  /** The task source of a workflow's job. */
  public interface Source {
    StepGraph graph();
  }

  private StepGraph(Map<String, List<Edge>> steps) {
    this.steps = steps;
  }

  /** Keeps the steps' order as far as their needs allow. Refuses an unknown step, and a cycle. */
  public static StepGraph of(String workflow, Map<String, List<Edge>> given) {
    Map<String, List<Edge>> sorted = new LinkedHashMap<>();
    given.keySet().forEach(step -> place(workflow, step, given, new ArrayList<>(), sorted));
    return new StepGraph(sorted);
  }

  private static void place(
      String workflow,
      String step,
      Map<String, List<Edge>> given,
      List<String> path,
      Map<String, List<Edge>> sorted) {
    if (sorted.containsKey(step)) {
      return;
    }
    List<Edge> needs = given.get(step);
    if (needs == null) {
      throw new IllegalArgumentException(
          "step %s needs %s, which is no step of workflow %s; add it with step(...)"
              .formatted(
                  Texts.quote(path.get(path.size() - 1)),
                  Texts.quote(step),
                  Texts.quote(workflow)));
    }
    int seen = path.indexOf(step);
    path.add(step);
    if (seen >= 0) {
      throw new IllegalArgumentException(
          "workflow %s has a cycle: %s; remove one of these needs"
              .formatted(
                  Texts.quote(workflow),
                  path.stream()
                      .skip(seen)
                      .map(Texts::quote)
                      .collect(Collectors.joining(" needs "))));
    }
    needs.forEach(need -> place(workflow, need.step(), given, path, sorted));
    path.remove(path.size() - 1);
    sorted.put(step, List.copyOf(needs));
  }

  /** Reads what {@link #stored} wrote. */
  public static StepGraph parse(List<String> stored) {
    Map<String, List<Edge>> steps = new LinkedHashMap<>();
    for (String line : stored) {
      String[] fields = line.split("\t", -1);
      List<Edge> needs = new ArrayList<>();
      for (int i = 1; i < fields.length; i += 2) {
        needs.add(new Edge(Kind.valueOf(fields[i]), fields[i + 1]));
      }
      steps.put(fields[0], needs);
    }
    return new StepGraph(steps);
  }

  /** A line for each step, with tabs between its name and its needs. No job's name holds a tab. */
  public String[] stored() {
    return names().stream()
        .map(
            step ->
                needs(step).stream()
                    .map(need -> "\t" + need.kind() + "\t" + need.step())
                    .collect(Collectors.joining("", step, "")))
        .toArray(String[]::new);
  }

  public List<String> names() {
    return List.copyOf(steps.keySet());
  }

  public boolean has(String step) {
    return steps.containsKey(step);
  }

  public List<Edge> needs(String step) {
    return steps.getOrDefault(step, List.of());
  }

  /** The steps whose tasks this one's wait for by name. */
  public List<String> namesakesOf(String step) {
    return needs(step).stream().filter(need -> need.kind() == Kind.EACH).map(Edge::step).toList();
  }

  /** Whether some step needs each of this one's tasks. */
  public boolean isFollowed(String step) {
    return steps.values().stream().anyMatch(needs -> needs.contains(new Edge(Kind.EACH, step)));
  }

  /** The needs of the step, of the steps that it needs, and so on. */
  public Set<Edge> behind(String step) {
    Set<Edge> found = new HashSet<>(needs(step));
    Deque<Edge> open = new ArrayDeque<>(found);
    while (!open.isEmpty()) {
      needs(open.pop().step()).stream().filter(found::add).forEach(open::push);
    }
    return found;
  }

  /** The steps that follow from this one, each with whether it does so by {@code each} alone. */
  public Map<String, Boolean> followers(String step) {
    Map<String, Boolean> byName = new LinkedHashMap<>(Map.of(step, true));
    steps.forEach(
        (later, needs) ->
            needs.stream()
                .filter(need -> byName.containsKey(need.step()))
                .map(need -> need.kind() == Kind.EACH && byName.getOrDefault(need.step(), false))
                .reduce(Boolean::logicalAnd)
                .ifPresent(onlyEach -> byName.put(later, onlyEach)));
    byName.remove(step);
    return byName;
  }
}
