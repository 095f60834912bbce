package dev.muster.sweep;

import dev.muster.job.RunContext;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive rows of one table, and the transaction to work on them in. Use it on the handler's
 * thread and only until the handler returns. Not for users to implement.
 */
public interface SweepBatch extends RunContext {
  /** The batch's table. */
  TableName table();

  /** The names of the columns that the table is walked by, unquoted. */
  List<String> keyColumns();

  /**
   * The key at which the batch starts, each column as PostgreSQL's text. In a sweep {@link
   * Sweep#by} an index it may hold nulls, and has the columns that break ties only where it cuts a
   * tie.
   */
  List<@Nullable String> lowKey();

  /** Whether {@link #lowKey} is in this batch. It is only in a table's first. */
  boolean includesLowKey();

  /** The key at which the batch ends, which is in the batch. */
  List<@Nullable String> highKey();

  /** How many rows lay between those keys when the batch began, before any filter. */
  int size();

  /**
   * Runs a statement on the batch's rows, and returns how many it changed.
   *
   * <ul>
   *   <li>{@code {table}} is the quoted table, and {@code {schema}} its quoted schema.
   *   <li>{@code {range}} is true for the batch's rows that pass {@link Sweep#where}. Every
   *       statement must have it. In a join, {@code {range:o}} qualifies the key with the alias
   *       {@code o}.
   *   <li>{@code {fire_time}} is the run's {@link #fireTime}.
   *   <li>Any other {@code {name}} is a run's parameter, or else a {@link Sweep#value}.
   * </ul>
   *
   * <p>Values are bound. A {@code ?} is PostgreSQL's operator, and braces in literals and comments
   * are left alone.
   */
  long execute(String sql) throws SQLException;

  /** As {@link #execute(String)}, with more named values, which win over any others. */
  long execute(String sql, Map<String, ?> values) throws SQLException;

  /**
   * Reads the batch's rows in key order: the {@link Sweep#columns} of those that pass the filter.
   */
  <T> List<T> rows(RowReader<T> reader) throws SQLException;

  /** Reads the result of a query, written as for {@link #execute(String)}. */
  <T> List<T> query(String sql, RowReader<T> reader) throws SQLException;

  /**
   * The batch's open transaction. It refuses {@code commit}, {@code rollback} and {@code
   * setAutoCommit}, and ignores {@code close}.
   */
  Connection connection();

  /** Counts rows that were changed other than through {@link #execute}, for the run's progress. */
  void addChanged(long rows);

  /**
   * Adds a line to the log of this batch's task, as {@code Task.log} does, on the handler's thread.
   */
  void log(String line);
}
