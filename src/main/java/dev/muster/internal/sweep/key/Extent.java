package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.TableKeys;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Set;

/** Finds the least and greatest key that a sweep is to visit in a table. */
public final class Extent {
  private static final String CORRECT_BOUNDS =
      ErrorCode.BOUNDS_UNFIT.advise("correct fromKey and toKey");

  private final SweepSettings settings;
  private final KeyedTable table;
  private final String name;

  public Extent(SweepSettings settings, KeyedTable table, String name) {
    this.settings = settings;
    this.table = table;
    this.name = name;
    if (Math.max(settings.fromKey().size(), settings.toKey().size()) > table.key().size()) {
      throw badBounds("they have more values than it has columns", CORRECT_BOUNDS);
    }
  }

  /** Whether old rows have nulls in the key, as a NOT NULL that was never validated allows. */
  public boolean hasNullKeys(KeyReader reader, Connection connection) throws SQLException {
    Set<String> unproven =
        TableKeys.unprovenNotNull(table.route().facts().table().oid(), connection);
    return reader.hasNulls(table.columnNames().stream().filter(unproven::contains).toList());
  }

  /** Empty if no row lies within the sweep's bounds. */
  public Optional<KeyRange> read(KeyReader reader) throws SQLException {
    try {
      Optional<KeyRange> extent = reader.extent(settings.fromKey(), settings.toKey());
      if (extent.isEmpty() && reader.isAbove(settings.fromKey(), settings.toKey())) {
        throw badBounds(
            "they are reversed",
            ErrorCode.BOUNDS_REVERSED.advise("fromKey sorts after toKey, so correct them"));
      }
      return extent;
    } catch (SQLException e) {
      if (Errors.sqlState(e).startsWith("22")) {
        throw badBounds(Errors.summary(e), CORRECT_BOUNDS);
      }
      throw e;
    }
  }

  private DoNotRetryException badBounds(String why, String advice) {
    return new DoNotRetryException(
        "the key bounds do not fit the key %s of table %s: %s; %s, or exclude the table"
            .formatted(
                Texts.quote(KeyRange.show(table.columnNames())), Texts.quote(name), why, advice));
  }
}
