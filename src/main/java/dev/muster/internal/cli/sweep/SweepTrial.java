package dev.muster.internal.cli.sweep;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.catalog.TableKeys;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Wording;
import dev.muster.job.Databases;
import dev.muster.job.MusterException;
import dev.muster.sweep.BatchTrial;
import dev.muster.sweep.Sweep;
import dev.muster.sweep.SweepPreview;
import dev.muster.sweep.SweptTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import javax.sql.DataSource;

/** What a sweep would do: its tables, and one batch that was rolled back. */
public record SweepTrial(
    List<SweptTable> tables, List<String> keyless, Optional<BatchTrial> batch) {
  private static final int ENOUGH_ROWS = 1_000;

  /** Tries a batch on a preview of the tables. */
  public interface Attempt {
    Optional<BatchTrial> on(SweepPreview preview);
  }

  public static SweepTrial of(Sweep sweep, Attempt attempt) {
    SweepPreview preview = sweep.preview();
    return new SweepTrial(preview.tables(), preview.keylessTables(), attempt.on(preview));
  }

  /**
   * Catches a mistake before the SQL is recorded. If the sweep has begun, its first rows may fail
   * for having been changed.
   */
  public static void checkFirstRows(
      Supplier<Sweep> sweep, Attempt attempt, SweepPace pace, boolean begun) {
    // One row shows a forgotten join soonest, where a whole batch of it would only time out.
    Optional<MusterException> row = dataError(sweep.get().batchSize(1), attempt, false);
    // A row may fail for being alone, as a parent does that is deleted without its child.
    int size = Objects.requireNonNullElse(pace.batchSize, ENOUGH_ROWS);
    int rows = row.isPresent() ? size : Math.min(size, ENOUGH_ROWS);
    Optional<MusterException> batch = dataError(sweep.get().batchSize(rows), attempt, !begun);
    if (row.isPresent() && batch.isPresent() && pace.skipBadRows == null && !begun) {
      throw batch.get();
    }
  }

  /** Returns an error that the rows may have caused, and throws one that is the SQL's own. */
  private static Optional<MusterException> dataError(Sweep sweep, Attempt attempt, boolean advise) {
    try {
      of(sweep, attempt)
          .batch()
          .filter(tried -> advise)
          .flatMap(SweepTrial::advice)
          .ifPresent(Terminal::note);
    } catch (MusterException e) {
      String state = Errors.sqlState(e);
      if (SqlStates.mayBeCausedByRow(state) || state.startsWith(SqlStates.NO_CASE_CLASS)) {
        return Optional.of(e);
      }
      if (!state.startsWith(SqlStates.ROLLBACK_CLASS)
          && !Errors.hasState(e, SqlStates.LOCK_NOT_AVAILABLE, SqlStates.QUERY_CANCELED)) {
        throw e;
      }
    }
    return Optional.empty();
  }

  /**
   * Repeats the plan's checks of the role, for a process that does not plan. It would otherwise
   * pass over the rows that are hidden from it, or see no replica lag, and still succeed.
   */
  public static void checkRole(Sweep sweep, Databases swept, boolean readsSignals) {
    if (readsSignals || swept.current().values().stream().anyMatch(SweepTrial::hasRowSecurity)) {
      // A table may have been dropped since the plan.
      sweep.allowingNoMatch().preview();
    }
  }

  private static boolean hasRowSecurity(DataSource swept) {
    try (Connection connection = swept.getConnection()) {
      return !TableKeys.underRowSecurity(connection).isEmpty();
    } catch (SQLException e) {
      throw new MusterException("cannot check for row-level security: " + Errors.summary(e), e);
    }
  }

  public JsonNode json(String name, String standing) {
    return JsonShapes.object()
        .put("name", name)
        .put("outcome", "dry_run")
        .put("standing", standing)
        .put("estimatedRows", rows())
        .<ObjectNode>set("tables", JsonShapes.array(tables, SweepTrial::json))
        .<ObjectNode>set("keylessTables", JsonShapes.strings(keyless))
        .set("batch", batch.map(SweepTrial::json).orElse(null));
  }

  private static JsonNode json(SweptTable table) {
    return JsonShapes.object()
        .put("name", table.name())
        .put("estimatedRows", table.estimatedRows())
        .set("key", JsonShapes.strings(table.keyColumns()));
  }

  private static JsonNode json(BatchTrial tried) {
    return JsonShapes.object()
        .put("table", tried.table().name())
        .put("keys", tried.keys())
        .put("visitedRows", tried.visitedRows())
        .put("changedRows", tried.changedRows())
        .put("betterIndex", tried.betterIndex().orElse(null))
        .put("durationMillis", tried.duration().toMillis())
        .set("plan", JsonShapes.strings(tried.queryPlan()));
  }

  public void print(String name, String standing) {
    String size = Wording.count(tables.size(), "table") + ", about " + Wording.count(rows(), "row");
    Terminal.print(Span.heading("Dry run of " + name), " (" + standing + "): " + size);
    Grid grid = new Grid("TABLE", "KEY", "ROWS>");
    for (SweptTable table : tables) {
      String key = String.join(", ", table.keyColumns());
      grid.row(table.name(), key, Wording.number(table.estimatedRows()));
    }
    keyless.forEach(table -> grid.row(table, new Span("none, left out", Span.Tone.WARNING), "-"));
    grid.printSection();
    Terminal.print("");
    batch.ifPresentOrElse(
        SweepTrial::print,
        () -> Terminal.print("No table has a row to try, or those that do are locked."));
  }

  private static void print(BatchTrial tried) {
    Terminal.print("One batch of %s, keys %s:".formatted(tried.table().name(), tried.keys()));
    Terminal.print(
        "  %s visited, %s changed, in %s"
            .formatted(
                Wording.count(tried.visitedRows(), "row"),
                Wording.number(tried.changedRows()),
                Wording.duration(tried.duration())));
    if (!tried.queryPlan().isEmpty()) {
      Terminal.print("");
      tried.queryPlan().forEach(line -> Terminal.print("  " + line));
    }
    Terminal.print("");
    Terminal.print("The batch was rolled back.");
    advice(tried).ifPresent(Terminal::print);
  }

  private static Optional<String> advice(BatchTrial tried) {
    return tried
        .betterIndex()
        .map(
            column ->
                column.matches("[a-z_][a-z0-9_]*") ? column : "'" + Identifiers.quote(column) + "'")
        .map(
            column ->
                "An index would spare most of %s: add --by %s, with the condition on it in --where."
                    .formatted(tried.table().name(), column));
  }

  private long rows() {
    return tables.stream().mapToLong(SweptTable::estimatedRows).sum();
  }
}
