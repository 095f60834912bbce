package dev.muster.internal.transaction;

import dev.muster.internal.catalog.Place;
import dev.muster.internal.store.task.SweptTableStore;
import dev.muster.internal.store.task.TableRecord;
import dev.muster.job.TableName;
import java.util.List;
import java.util.Optional;

/** One claim's view of the record of which tables its run sweeps. */
public interface TableRecords {
  SweptTableStore.Entry find(TableName table);

  /** Records tables as they are now, with anchors wherever the run's fence in that database is. */
  void record(String database, List<TableRecord> tables);

  /** The oid that the table has now, if its anchor is in the database that its name reaches. */
  Optional<Long> anchor(TableName table, Place place);

  /**
   * For a run of 0.1.0, which has no anchors: whether that table was restored together with the
   * run.
   */
  boolean wasRestoredWithRun(long oid, Place place);

  /** Notes why the table is left unfinished. */
  void leave(TableName table, String why);

  /** The other names under which the run may have recorded tables of that database. */
  List<String> namesakes(String database);
}
