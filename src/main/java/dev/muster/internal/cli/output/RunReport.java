package dev.muster.internal.cli.output;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.BadRowInfo;
import dev.muster.admin.FailureGroup;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.StepInfo;
import dev.muster.admin.SweepInfo;
import dev.muster.admin.TableProgress;
import dev.muster.admin.WaitReason;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.RunState;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** One run in full: its counts, tables, failures and bad rows. */
public record RunReport(
    String scheduler,
    RunProgress progress,
    boolean ofCommandLine,
    List<TableProgress> tables,
    List<FailureGroup> failures,
    List<BadRowInfo> badRows,
    Optional<SweepInfo> sweep,
    List<StepInfo> steps) {
  private static final int MAX_READ = 10_000;
  private static final int MAX_SHOWN = 20;

  /** Reads it. The predicate tells whether {@code muster sweep} runs the job of that name. */
  public static RunReport read(Admin admin, long run, Predicate<String> ofCommandLine) {
    String pruned = "run " + run + " has been pruned";
    RunProgress progress = admin.progress(run).orElseThrow(() -> new MusterException(pruned));
    return new RunReport(
        admin.scheduler(),
        progress,
        ofCommandLine.test(progress.run().job()),
        admin.tables(run, MAX_READ),
        admin.failures(run),
        admin.badRows(run, MAX_READ),
        admin.findSweep(run),
        admin.steps(run));
  }

  /** What a command that waited for this run exits with. */
  public Exit exit() {
    RunState state = progress.run().state();
    return state == RunState.SUCCEEDED ? Exit.DONE : state.isOver() ? Exit.FAILED : Exit.TIMED_OUT;
  }

  public ObjectNode json() {
    return JsonShapes.withProgress(scheduler, progress)
        .<ObjectNode>set("tables", JsonShapes.array(tables, JsonShapes::table))
        .<ObjectNode>set("failures", JsonShapes.array(failures, JsonShapes::failure))
        .<ObjectNode>set("sweep", sweep.map(SweepReport::json).orElse(null))
        .<ObjectNode>set("steps", JsonShapes.array(steps, StepTree::json))
        .set("badRows", JsonShapes.array(badRows, JsonShapes::badRow));
  }

  public void print() {
    RunInfo run = progress.run();
    Terminal.print(
        Span.heading("Run %s of %s: ".formatted(run.id(), run.job())),
        Span.state(run),
        run.reason().map(reason -> " (" + reason + ")").orElse(""));
    Grid facts = new Grid("", "");
    String took =
        (run.state().isOver() ? ", took " : ", running for ") + Wording.duration(run.duration());
    run.startedAt()
        .ifPresentOrElse(
            time -> facts.row("  Started", Wording.time(time) + took),
            () -> facts.row("  Due", Wording.time(run.fireTime())));
    facts.row(steps.isEmpty() ? "  Tasks" : "  Steps", tasks());
    if (progress.rowsEstimated() > 0 && !progress.isSweep()) {
      facts.row(
          "  Reported",
          Wording.number(progress.rowsVisited())
              + " of "
              + Wording.number(progress.rowsEstimated()));
    } else if (progress.rowsEstimated() > 0) {
      String visited = Wording.number(progress.rowsVisited()) + " visited, ";
      String changed = Wording.number(progress.rowsChanged()) + " changed";
      String bad = ", " + Wording.number(progress.badRows()) + " bad and passed over";
      facts.row("  Rows", visited + changed + (progress.badRows() == 0 ? "" : bad));
    }
    if (run.state() == RunState.RUNNING) {
      Optional<String> left =
          progress.timeLeft().map(time -> ", " + Wording.duration(time) + " left");
      facts.row("  Progress", Wording.percent(progress.fraction()) + left.orElse(""));
    }
    run.waitReason()
        .ifPresent(
            why ->
                facts.row(
                    "  Waits",
                    why.kind() == WaitReason.Kind.NO_NODE
                        ? new Span(why.text(), Span.Tone.BAD)
                        : why.text()));
    sweep.ifPresent(found -> SweepReport.addFacts(found, facts));
    facts.print();
    if (!steps.isEmpty()) {
      StepTree.print(steps);
    }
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
                LibraryMessages.plain(group.pattern(), ofCommandLine)));
    section(
        badRows,
        new Grid("BAD ROW IN", "KEY", "ERROR"),
        row -> List.of(row.task(), row.key(), LibraryMessages.plain(row.error(), ofCommandLine)));
    sweep.ifPresent(SweepReport::printVersions);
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
