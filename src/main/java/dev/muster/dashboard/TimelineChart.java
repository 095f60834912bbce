package dev.muster.dashboard;

import dev.muster.admin.AttemptInfo;
import dev.muster.admin.RunTimeline;
import dev.muster.internal.text.Wording;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Lays a run's attempts out in one lane a node, and finds its takeovers and stragglers. */
final class TimelineChart {
  private static final int MAX_ROWS = 16;
  private static final int MAX_NOTES = 5;
  private static final int ROW = 11;
  private static final int LABEL = 22;
  private static final int GAP = 8;
  private static final int TICKS = 4;
  private static final double MIN_WIDTH = 0.002;

  private final long runId;
  private final List<AttemptInfo> attempts;
  private final TimeAxis axis;
  private final Optional<Duration> median;
  private final Map<AttemptInfo, Integer> tops = new HashMap<>();
  private int height;

  private TimelineChart(long runId, List<AttemptInfo> attempts) {
    this.runId = runId;
    this.attempts = attempts;
    axis = new TimeAxis(attempts);
    median = median(attempts);
  }

  /**
   * Of the tasks that succeeded at one go, once they are most of those that can. An attempt that is
   * still running, was cut short or resumed another's work says little about how long a task takes.
   */
  private static Optional<Duration> median(List<AttemptInfo> attempts) {
    List<AttemptInfo> only =
        attempts.stream().collect(Collectors.groupingBy(AttemptInfo::taskId)).values().stream()
            .filter(ofTask -> ofTask.size() == 1 && isHealthy(ofTask.get(0)))
            .map(ofTask -> ofTask.get(0))
            .toList();
    List<Duration> done =
        only.stream()
            .filter(
                attempt ->
                    attempt.outcome() == AttemptInfo.Outcome.SUCCEEDED
                        && !attempt.task().equals("(plan)"))
            .map(AttemptInfo::duration)
            .sorted()
            .toList();
    return done.size() >= 4 && done.size() * 2 >= only.size()
        ? Optional.of(done.get(done.size() / 2))
        : Optional.empty();
  }

  private static boolean isHealthy(AttemptInfo attempt) {
    return attempt.outcome() == AttemptInfo.Outcome.RUNNING
        || attempt.outcome() == AttemptInfo.Outcome.SUCCEEDED;
  }

  static Optional<Model> of(long runId, RunTimeline timeline) {
    if (timeline.attempts().isEmpty()) {
      return Optional.empty();
    }
    Model chart = new TimelineChart(runId, timeline.attempts()).draw();
    return Optional.of(chart.with("sampled", !timeline.complete()));
  }

  private Model draw() {
    Map<String, List<AttemptInfo>> byNode =
        attempts.stream()
            .collect(Collectors.groupingBy(AttemptInfo::node, TreeMap::new, Collectors.toList()));
    List<Model> lanes = new ArrayList<>();
    byNode.forEach((node, own) -> lanes.add(lane(node, own)));
    List<Model> takeovers = takeovers();
    List<Model> stragglers =
        attempts.stream()
            .filter(this::straggles)
            .sorted(Comparator.comparing(AttemptInfo::duration).reversed())
            .limit(MAX_NOTES)
            .map(this::note)
            .toList();
    return new Model()
        .with("height", height)
        .with("lanes", lanes)
        .with("ticks", IntStream.rangeClosed(0, TICKS).mapToObj(this::tick).toList())
        .with("links", takeovers)
        .list("takeovers", summaries(takeovers))
        .list("stragglers", stragglers)
        .list("folds", axis.folds(), axis::band)
        .list("losses", losses())
        .with("median", median.map(Wording::spacedDuration));
  }

  /** Puts each attempt in the first free row or, past the limit, in the one that frees first. */
  private Model lane(String node, List<AttemptInfo> own) {
    int top = height;
    List<Instant> rowEnds = new ArrayList<>();
    List<Model> bars = new ArrayList<>();
    for (AttemptInfo attempt : own) {
      int row = 0;
      while (row < rowEnds.size() && rowEnds.get(row).isAfter(attempt.startedAt())) {
        row++;
      }
      if (row == MAX_ROWS) {
        row = rowEnds.indexOf(rowEnds.stream().min(Comparator.naturalOrder()).orElseThrow());
      } else if (row == rowEnds.size()) {
        rowEnds.add(attempt.startedAt());
      }
      if (end(attempt).isAfter(rowEnds.get(row))) {
        rowEnds.set(row, end(attempt));
      }
      tops.put(attempt, top + LABEL + row * ROW);
      bars.add(bar(attempt));
    }
    int laneHeight = LABEL + rowEnds.size() * ROW + GAP;
    height += laneHeight;
    return new Model()
        .with("node", node)
        .with("top", top)
        .with("labelY", top + LABEL - 7)
        .with("bars", bars);
  }

  private Model bar(AttemptInfo attempt) {
    double width = Math.max(MIN_WIDTH, axis.share(attempt.duration()));
    return note(attempt)
        .with("x", Formats.percent(Math.min(axis.position(attempt.startedAt()), 1 - width)))
        .with("y", top(attempt))
        .with("width", Formats.percent(width))
        .with("style", straggles(attempt) ? "straggler" : Wording.word(attempt.outcome()))
        .with("state", Wording.word(attempt.outcome()));
  }

  private List<Model> takeovers() {
    Map<Long, AttemptInfo> previous = new HashMap<>();
    List<Model> takeovers = new ArrayList<>();
    for (AttemptInfo attempt : attempts) {
      AttemptInfo before = previous.put(attempt.taskId(), attempt);
      if (before != null && before.outcome() == AttemptInfo.Outcome.LOST) {
        takeovers.add(
            note(attempt)
                .with("from", before.node())
                .with("x1", Formats.percent(axis.position(end(before))))
                .with("y1", top(before) + ROW / 2 - 1)
                .with("x2", Formats.percent(axis.position(attempt.startedAt())))
                .with("y2", top(attempt) + ROW / 2 - 1));
      }
    }
    return takeovers;
  }

  /** One note for each pair of nodes, since a dead node loses all its tasks at once. */
  private static List<Model> summaries(List<Model> takeovers) {
    Map<String, List<Model>> byPair = new TreeMap<>();
    for (Model takeover : takeovers) {
      String pair = takeover.get("from") + "\n" + takeover.get("node");
      byPair.computeIfAbsent(pair, key -> new ArrayList<>()).add(takeover);
    }
    return byPair.values().stream()
        .limit(MAX_NOTES)
        .map(same -> same.get(0).with("others", same.size() - 1))
        .toList();
  }

  /** Over three times the median, and long enough to matter to the run. */
  private boolean straggles(AttemptInfo attempt) {
    return isHealthy(attempt)
        && attempt.duration().toSeconds() >= 1
        && median
            .filter(usual -> attempt.duration().compareTo(usual.multipliedBy(3)) > 0)
            .isPresent()
        && axis.share(attempt.duration()) > 0.25;
  }

  /** One note for each node whose lost tasks no other has claimed yet. */
  private List<Model> losses() {
    Map<Long, AttemptInfo> latest = new LinkedHashMap<>();
    attempts.forEach(attempt -> latest.put(attempt.taskId(), attempt));
    return latest.values().stream()
        .filter(attempt -> attempt.outcome() == AttemptInfo.Outcome.LOST)
        .collect(Collectors.groupingBy(AttemptInfo::node, TreeMap::new, Collectors.toList()))
        .values()
        .stream()
        .limit(MAX_NOTES)
        .map(same -> note(same.get(0)).with("others", same.size() - 1))
        .toList();
  }

  private Model note(AttemptInfo attempt) {
    return new Model()
        .with("task", attempt.task())
        .with("node", attempt.node())
        .with("href", Links.task(runId, attempt.taskId()))
        .with("took", Wording.spacedDuration(attempt.duration()));
  }

  private Model tick(int i) {
    Duration drawn = axis.span().multipliedBy(i).dividedBy(TICKS);
    return new Model()
        .with("x", Formats.percent(axis.position(drawn)))
        .with("label", i == 0 ? "0" : Wording.spacedDuration(drawn));
  }

  private int top(AttemptInfo attempt) {
    return Objects.requireNonNull(tops.get(attempt));
  }

  private static Instant end(AttemptInfo attempt) {
    return attempt.startedAt().plus(attempt.duration());
  }
}
