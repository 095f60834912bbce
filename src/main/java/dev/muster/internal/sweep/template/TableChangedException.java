package dev.muster.internal.sweep.template;

import java.sql.SQLException;

/** A batch found, under its own lock, that its table is no longer as it was last checked. */
public final class TableChangedException extends SQLException {
  private static final long serialVersionUID = 1L;

  public TableChangedException(String message) {
    super(message, "55000");
  }
}
