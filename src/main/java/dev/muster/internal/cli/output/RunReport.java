package dev.muster.internal.cli.output;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.BadRowInfo;
import dev.muster.admin.FailureGroup;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.TableProgress;
import dev.muster.job.MusterException;
import dev.muster.job.RunState;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** One run in full: its counts, tables, failures and bad rows. */
public record RunReport(
    String scheduler,
    RunProgress progress,
    boolean lacksNode,
    List<TableProgress> tables,
    List<FailureGroup> failures,
    List<BadRowInfo> badRows) {
  private static final int MAX_READ = 10_000;
  private static final int MAX_SHOWN = 20;

  public static RunReport read(Admin admin, long run) {
    RunProgress progress =
        admin
            .progress(run)
            .orElseThrow(() -> new MusterException("run " + run + " has been pruned"));
    return new RunReport(
        admin.scheduler(),
        progress,
        lacksNode(admin, progress.run()),
        admin.tables(run, MAX_READ),
        admin.failures(run),
        admin.badRows(run, MAX_READ));
  }

  /** Whether it is open and cannot advance, which its state and its last rate would hide. */
  public static boolean lacksNode(Admin admin, RunInfo run) {
    return !run.state().isOver()
        && admin.findJob(run.job()).filter(job -> job.liveNodes() == 0).isPresent();
  }

  /** What a command that waited for this run exits with. */
  public Exit exit() {
    RunState state = progress.run().state();
    return state == RunState.SUCCEEDED ? Exit.DONE : state.isOver() ? Exit.FAILED : Exit.TIMED_OUT;
  }

  public ObjectNode json() {
    ObjectNode shape = JsonShapes.runWithProgress(scheduler, progress);
    shape.set(
        "tables",
        JsonShapes.array(
            tables,
            table ->
                JsonShapes.object()
                    .put("name", table.table())
                    .put("unfinished", table.unfinished().orElse(null))
                    .set("progress", JsonShapes.progress(table))));
    shape.set(
        "failures",
        JsonShapes.array(
            failures,
            group ->
                JsonShapes.object()
                    .put("error", group.error())
                    .put("count", group.count())
                    .put("firstTaskId", group.firstTaskId())
                    .put("firstTask", group.firstTask())));
    return shape.set(
        "badRows",
        JsonShapes.array(
            badRows,
            row ->
                JsonShapes.object()
                    .put("task", row.task())
                    .put("key", row.key())
                    .put("error", row.error())));
  }

  public void print() {
    RunInfo run = progress.run();
    Terminal.print(
        List.of(
            new Terminal.Span(
                "Run %s of %s: ".formatted(run.id(), run.job()), Terminal.Tone.HEADING),
            Wording.state(run),
            Terminal.Span.plain(run.reason().map(reason -> " (" + reason + ")").orElse(""))));
    Grid facts = new Grid("", "");
    run.startedAt()
        .ifPresent(
            time ->
                facts.row(
                    "  Started",
                    Wording.time(time)
                        + (run.state().isOver() ? ", took " : ", running for ")
                        + Wording.duration(run.duration())));
    if (run.startedAt().isEmpty()) {
      facts.row("  Due", Wording.time(run.fireTime()));
    }
    facts.row("  Tasks", tasks());
    if (progress.rowsEstimated() > 0) {
      facts.row(
          "  Rows",
          "%s visited, %s changed%s"
              .formatted(
                  Wording.number(progress.rowsVisited()),
                  Wording.number(progress.rowsChanged()),
                  progress.badRows() == 0
                      ? ""
                      : ", " + Wording.number(progress.badRows()) + " bad and passed over"));
    }
    if (run.state() == RunState.RUNNING) {
      facts.row(
          "  Progress",
          Wording.percent(progress.fraction())
              + progress
                  .timeLeft()
                  .filter(left -> !lacksNode)
                  .map(left -> ", " + Wording.duration(left) + " left")
                  .orElse(""));
    }
    if (lacksNode) {
      facts.row("  Nodes", new Terminal.Span("no live node has the job", Terminal.Tone.BAD));
    }
    facts.print();
    section(
        tables,
        new Grid("TABLE", "DONE>", "VISITED>", "CHANGED>", "FAILED TASKS>"),
        table ->
            List.of(
                table.table(),
                Wording.percent(table.fraction()),
                unlessZero(table.rowsVisited()),
                unlessZero(table.rowsChanged()),
                unlessZero(table.failedTasks())));
    section(
        tables.stream().filter(table -> table.unfinished().isPresent()).toList(),
        new Grid("LEFT UNFINISHED", "BECAUSE"),
        table -> List.of(table.table(), table.unfinished().orElseThrow()));
    section(
        failures,
        new Grid("FAILED>", "FIRST TASK", "ID>", "ERROR"),
        group ->
            List.of(
                Wording.number(group.count()),
                group.firstTask(),
                group.firstTaskId(),
                LibraryMessages.plain(group.error())));
    section(
        badRows,
        new Grid("BAD ROW IN", "KEY", "ERROR"),
        row -> List.of(row.task(), row.key(), LibraryMessages.plain(row.error())));
  }

  private String tasks() {
    long[] counts = {
      progress.succeededTasks(),
      progress.failedTasks(),
      progress.cancelledTasks(),
      progress.runningTasks(),
      progress.waitingTasks()
    };
    List<String> states = List.of("succeeded", "failed", "cancelled", "running", "waiting");
    String text =
        IntStream.range(0, counts.length)
            .filter(i -> counts[i] > 0)
            .mapToObj(i -> Wording.number(counts[i]) + " " + states.get(i))
            .collect(Collectors.joining(", "));
    return text.isEmpty() ? "none" : text;
  }

  private static <T> void section(List<T> items, Grid grid, Function<T, List<Object>> cells) {
    items.stream().limit(MAX_SHOWN).forEach(item -> grid.row(cells.apply(item).toArray()));
    grid.printSection();
    if (items.size() > MAX_SHOWN) {
      Terminal.print(
          "and " + Wording.number(items.size() - MAX_SHOWN) + " more, which --json lists");
    }
  }

  private static String unlessZero(long number) {
    return number == 0 ? "" : Wording.number(number);
  }
}
