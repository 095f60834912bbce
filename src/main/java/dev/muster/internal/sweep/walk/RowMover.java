package dev.muster.internal.sweep.walk;

import dev.muster.internal.store.task.TableRecord;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.sweep.BatchHandler;
import dev.muster.sweep.SweepBatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * A sweep's own handler that deletes or copies a batch's rows, perhaps to a place outside the
 * batch's transaction. The copy is made durable first, under a receipt that then commits with the
 * checkpoint. So the checkpoint tells whoever comes next whether the last copy counts.
 */
public interface RowMover extends BatchHandler {
  /** What it does to the swept table, at most. */
  SqlTemplate DELETE = SqlTemplate.ofStatements("DELETE FROM {table} WHERE {range}");

  /**
   * A claim on a task, and the receipt of that task's last committed batch.
   *
   * @param task an id that no other task of any cluster has
   */
  record Standing(String task, long token, String committed, long run, String source) {
    /** Names a swept table among all that any cluster might move to one destination. */
    public static String sourceOf(TableRecord table) {
      return table.place() + "/" + table.oid();
    }
  }

  /** Throws unless the table's rows can be moved. The connection has an open transaction. */
  void check(KeyedTable table, Connection connection) throws SQLException;

  /** Readies the destination for a run over these tables. */
  void prepare(List<TableRecord> tables) throws SQLException;

  /** Settles the task's last copy, and moves this batch. */
  void move(OpenBatch batch, Standing standing, String receipt) throws SQLException;

  /**
   * Shuts earlier owners out, and keeps the task's last copy if it was committed or else removes
   * it.
   */
  void settle(Standing standing) throws SQLException;

  /** Tries the batch out, and leaves nothing at the destination. */
  @Override
  void handle(SweepBatch batch) throws SQLException;
}
