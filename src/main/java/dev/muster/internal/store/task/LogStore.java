package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import java.util.List;

/**
 * Attempts' logs. A line is filed under its claim's token, so a former owner adds only to its own
 * attempt's, and writing one twice does no harm.
 */
public record LogStore(Sql sql) {
  /** How many lines an attempt keeps: its first {@link #HEAD}, and its latest. */
  public static final int SLOTS = 1_000;

  private static final int HEAD = 200;

  private static final String SAVE =
      """
      INSERT INTO muster_logs AS l (run_id, task_id, token, slot, number, at, text)
      SELECT c.run_id, c.id, c.token, c.slot, c.number, now() - c.age * interval '1 microsecond', c.text
      FROM unnest(:runs, :tasks, :tokens, :slots, :numbers, :ages, :texts) c (run_id, id, token, slot, number, age, text)
      WHERE (SELECT true FROM muster_tasks WHERE run_id = c.run_id AND id = c.id)
      ON CONFLICT (run_id, task_id, token, slot) DO UPDATE
      SET number = excluded.number, at = excluded.at, text = excluded.text WHERE l.number < excluded.number""";

  /**
   * A line to save.
   *
   * @param number from 1
   * @param nanos when it was logged, by {@link System#nanoTime}
   */
  public record Line(ClaimKey key, long number, long nanos, String text) {
    public int slot() {
      return (int) (number <= HEAD ? number : HEAD + 1 + (number - HEAD - 1) % (SLOTS - HEAD));
    }
  }

  /** No two lines of an attempt may have the same slot. */
  public void save(List<Line> lines) {
    long now = System.nanoTime();
    ClaimKey.bindAll(sql.statement(SqlCall.BY_INDEX, SAVE), lines, Line::key)
        .bind("slots", Columns.longs(lines, Line::slot))
        .bind("numbers", Columns.longs(lines, Line::number))
        .bind("ages", Columns.longs(lines, line -> (now - line.nanos()) / 1_000))
        .bind("texts", Columns.strings(lines, Line::text))
        .write();
  }
}
