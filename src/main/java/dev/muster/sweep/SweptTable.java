package dev.muster.sweep;

import dev.muster.internal.sweep.plan.PlannedTable;
import dev.muster.internal.text.Texts;
import dev.muster.job.TableName;
import java.util.List;

/** A table that a sweep would visit. */
public final class SweptTable {
  private final PlannedTable planned;

  SweptTable(PlannedTable planned) {
    this.planned = planned;
  }

  /** {@code db.table}, or {@code db.schema.table} outside {@code public}. */
  public String name() {
    return planned.name();
  }

  /** The table. */
  public TableName table() {
    return planned.table().name();
  }

  /** The names of the columns that it is walked by, unquoted. */
  public List<String> keyColumns() {
    return planned.table().columnNames();
  }

  /** About how many rows lie within the sweep's key bounds, before any filter. */
  public long estimatedRows() {
    return planned.rows();
  }

  @Override
  public String toString() {
    return Texts.oneLine(name());
  }
}
