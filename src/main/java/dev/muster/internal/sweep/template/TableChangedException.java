package dev.muster.internal.sweep.template;

import dev.muster.internal.text.SqlStates;
import java.sql.SQLException;

/** A batch found, under its own lock, that its table is no longer as it was last checked. */
public final class TableChangedException extends SQLException {
  private static final long serialVersionUID = 1L;

  public TableChangedException(String message) {
    super(message, SqlStates.OBJECT_IN_WRONG_STATE);
  }
}
