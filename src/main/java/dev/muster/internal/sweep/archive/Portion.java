package dev.muster.internal.sweep.archive;

import dev.muster.internal.sweep.template.BoundSql;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** One table's rows of a batch. */
record Portion(SourceTable table, Query query) {
  private static final String EXACT_TEXT =
      "set_config('IntervalStyle', 'postgres', true), set_config('extra_float_digits', '3', true), set_config('bytea_output', 'hex', true)";

  /** A SELECT of the rows, or a DELETE that returns them. */
  interface Query {
    /** With that select list, and one more condition. */
    BoundSql of(String columns, String also);
  }

  /** Takes the bytes of a COPY, a row at a time. */
  interface Sink {
    void write(byte[] row) throws IOException, SQLException;
  }

  /**
   * Streams the rows as text that reads back as the same values, and returns how many there were.
   * The settings for that change within the statement, once the filter's literals have been read.
   */
  long copy(Connection source, String columns, String options, List<String> settings, Sink sink)
      throws SQLException, IOException {
    String set =
        "(SELECT concat(%s)) <> ''"
            .formatted(
                String.join(
                    ", ", Stream.concat(Stream.of(EXACT_TEXT), settings.stream()).toList()));
    String sql =
        "COPY (%s) TO STDOUT (%s)".formatted(query.of(columns, set).withLiterals(), options);
    CopyOut out = source.unwrap(PGConnection.class).getCopyAPI().copyOut(sql);
    for (byte[] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
      try {
        sink.write(row);
      } catch (SQLException | IOException | RuntimeException e) {
        drain(out);
        throw e;
      }
    }
    return out.getHandledRowCount();
  }

  /** A cancel could arrive late, and hit the connection's next statement. */
  private static void drain(CopyOut out) throws SQLException {
    while (out.isActive()) {
      out.readFromCopy();
    }
  }
}
