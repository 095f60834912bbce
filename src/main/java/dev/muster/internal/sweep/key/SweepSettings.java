package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.Selection;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.job.Databases;
import dev.muster.job.RunContext;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A {@code Sweep} as it stood when a job or a preview was made from it. A limit of 0 is none.
 *
 * @param columns as they go after SELECT
 * @param session the server's settings under which its SQL runs
 */
public record SweepSettings(
    Databases databases,
    Selection selection,
    boolean skipKeyless,
    boolean rowSecurityAllowed,
    List<String> fromKey,
    List<String> toKey,
    int batchSize,
    String columns,
    @Nullable SqlTemplate filter,
    Map<String, Object> values,
    boolean readOnly,
    int rowsPerSecond,
    @Nullable Duration maxReplicaLag,
    @Nullable Predicate<String> backOff,
    Duration lockTimeout,
    Duration statementTimeout,
    int maxBadRows,
    Regulation regulation,
    Walk walk,
    Map<String, String> session,
    boolean inTableSchema) {
  public SweepSettings {
    boolean bounded = !fromKey.isEmpty() || !toKey.isEmpty();
    refuse(
        bounded && (!walk.by().isEmpty() || walk.byPosition()),
        "key bounds do not go with a walk by another index or by position; put them in the filter");
    refuse(
        walk.descending() && walk.byPosition(),
        "positions are walked upwards only; leave out descending");
    refuse(
        walk.untilDone() && maxBadRows > 0,
        "a sweep that repeats until done, as one by position does, cannot pass over bad rows; leave out one of the two");
    refuse(
        walk.untilDone() && readOnly,
        "a read-only sweep takes no row out of its filter, so it can neither repeat until done nor go by position");
  }

  private static void refuse(boolean condition, String why) {
    if (condition) {
      throw new IllegalArgumentException(why);
    }
  }

  /** The statements with which each batch's transaction begins. */
  public BoundSql opening(KeyedTable table) {
    return new BoundSql(readOnly ? "SET TRANSACTION READ ONLY; " : "")
        .add(timeouts(lockTimeout, statementTimeout))
        .add(meaning(table));
  }

  /** The statements that decide what the sweep's SQL means on that table. */
  public BoundSql meaning(KeyedTable table) {
    BoundSql sql = new BoundSql();
    session.forEach(
        (name, value) ->
            sql.bind("SELECT set_config(?", SqlValues.typed("text", name))
                .bind(", ?, true); ", SqlValues.typed("text", value)));
    if (inTableSchema) {
      sql.bind(
          "SELECT set_config('search_path', concat_ws(', ', quote_ident(?), nullif(current_setting('search_path'), '')), true); ",
          SqlValues.typed("text", table.named().schema()));
    }
    return sql;
  }

  /** A condition on {@code t} that says all that the filter does about those columns. */
  BoundSql stretch(List<String> indexed, RunContext run) {
    return Optional.ofNullable(filter)
        .flatMap(sql -> sql.conditionOn(indexed, run.fireTime(), valuesWith(run.parameters())))
        .orElseGet(() -> new BoundSql("true"));
  }

  public static BoundSql timeouts(Duration lock, Duration statement) {
    String sql = "SET LOCAL lock_timeout = %s; SET LOCAL statement_timeout = %s; ";
    return new BoundSql(sql.formatted(millis(lock), millis(statement)));
  }

  /** With its patterns as they are meant where there are these databases. */
  public SweepSettings among(Set<String> names) {
    return new SweepSettings(
        databases,
        selection.among(names),
        skipKeyless,
        rowSecurityAllowed,
        fromKey,
        toKey,
        batchSize,
        columns,
        filter,
        values,
        readOnly,
        rowsPerSecond,
        maxReplicaLag,
        backOff,
        lockTimeout,
        statementTimeout,
        maxBadRows,
        regulation,
        walk,
        session,
        inTableSchema);
  }

  public boolean hasKeyBounds() {
    return !fromKey.isEmpty() || !toKey.isEmpty();
  }

  /** The named values of a run. Its parameters win over the sweep's own. */
  public Map<String, Object> valuesWith(Map<String, String> parameters) {
    Map<String, Object> all = new HashMap<>(values);
    all.putAll(parameters);
    return all;
  }

  private static long millis(Duration duration) {
    return Math.min(duration.toMillis(), Integer.MAX_VALUE);
  }
}
