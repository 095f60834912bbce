package dev.muster.internal.alert;

import dev.muster.admin.JobProblem;
import dev.muster.alert.Alert;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/** An alert in the form that is stored. */
record News(String scheduler, long atMillis, List<Notice> begun, List<Notice> over)
    implements Alert {
  private static final int MAX_LINES = 20;

  @Override
  public Instant at() {
    return Instant.ofEpochMilli(atMillis);
  }

  @Override
  public List<JobProblem> raised() {
    return List.copyOf(begun);
  }

  @Override
  public List<JobProblem> recovered() {
    return List.copyOf(over);
  }

  @Override
  public String text() {
    List<String> lines =
        new ArrayList<>(
            List.of("Muster, scheduler " + scheduler + ", at " + Wording.utcTime(at())));
    add(lines, begun, notice -> "Problem with " + notice.job() + ": " + notice.text());
    add(lines, over, notice -> "Recovered: " + notice.job() + recovery(notice.kind()));
    return lines.stream().map(Texts::oneLine).collect(Collectors.joining("\n"));
  }

  /** In halves, for one that is too large to store. */
  List<News> halves() {
    int raised = (begun.size() + 1) / 2;
    int recovered = over.size() / 2;
    return List.of(
        new News(scheduler, atMillis, begun.subList(0, raised), over.subList(0, recovered)),
        new News(
            scheduler,
            atMillis,
            begun.subList(raised, begun.size()),
            over.subList(recovered, over.size())));
  }

  private static void add(List<String> lines, List<Notice> notices, Function<Notice, String> line) {
    notices.stream().limit(MAX_LINES).map(line).forEach(lines::add);
    if (notices.size() > MAX_LINES) {
      lines.add("and " + Wording.number(notices.size() - (long) MAX_LINES) + " more");
    }
  }

  private static String recovery(JobProblem.Kind kind) {
    return switch (kind) {
      case FAILED -> " is no longer failing";
      case OVERDUE -> " is no longer overdue";
      case TOO_LONG -> " no longer has a run that is taking too long";
      case BACKLOG -> " no longer has a task that has waited too long";
      case NO_NODE -> " no longer lacks a node";
    };
  }
}
