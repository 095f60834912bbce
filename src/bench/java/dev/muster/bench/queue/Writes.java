package dev.muster.bench.queue;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.jdbi.v3.core.Handle;

/** The table that each task of {@link Workload#TRANSACTION} inserts its number into. */
final class Writes {
  private Writes() {}

  static void create(Handle observer) {
    observer.execute("CREATE TABLE written (task integer NOT NULL)");
  }

  static void insert(Connection connection, int task) throws SQLException {
    try (PreparedStatement insert = connection.prepareStatement("INSERT INTO written VALUES (?)")) {
      insert.setInt(1, task);
      insert.executeUpdate();
    }
  }

  /** Fails if a row was written twice, or there are fewer rows than completed tasks. */
  static void verify(Handle observer, Measurement measurement) {
    long repeats = Ledger.count(observer, "SELECT count(*) - count(DISTINCT task) FROM written");
    long rows = Ledger.count(observer, "SELECT count(*) FROM written");
    if (repeats > 0 || rows < measurement.completed()) {
      throw new IllegalStateException(
          "%d tasks completed, but wrote %d rows, with %d repeats"
              .formatted(measurement.completed(), rows, repeats));
    }
  }
}
