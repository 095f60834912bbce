package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.Selection;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.job.Databases;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A {@code Sweep} as it stood when a job or a preview was made from it. A limit of 0 is none.
 *
 * @param columns as they go after SELECT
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
    int maxBadRows) {
  /** The statements with which each batch's transaction begins. */
  public BoundSql opening() {
    return new BoundSql(readOnly ? "SET TRANSACTION READ ONLY; " : "")
        .add(timeouts(lockTimeout, statementTimeout));
  }

  public static BoundSql timeouts(Duration lock, Duration statement) {
    String sql = "SET LOCAL lock_timeout = %s; SET LOCAL statement_timeout = %s; ";
    return new BoundSql(sql.formatted(millis(lock), millis(statement)));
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
