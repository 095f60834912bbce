package dev.muster.internal.sweep.archive;

import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.sql.Connections;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.internal.sweep.walk.RowMover;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import javax.sql.DataSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** A table in another database, which takes the rows through COPY and commits before the source. */
public final class OtherDatabase extends Destination {
  private static final String MONEY = "set_config('lc_monetary', 'C', true)";

  /** The source deletes on the strength of this commit, and text must read as it was written. */
  private static final String SETTINGS =
      """
      SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL DEFERRED;
      SELECT set_config('IntervalStyle', 'postgres', true), set_config('xmloption', 'content', true),
             set_config('array_nulls', 'on', true), %s,
             CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END;
      """
          .formatted(MONEY);

  private static final String THERE = " in the destination database";
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final int BUFFER_BYTES = 32 << 10;

  private final DataSource database;
  private final TargetName name;
  private final CopyRecord record;

  public OtherDatabase(DataSource database, TargetName name, String recordSchema) {
    this.database = database;
    this.name = name;
    this.record = new CopyRecord(recordSchema);
  }

  @Override
  public boolean isOutside() {
    return true;
  }

  @Override
  void check(List<SourceTable> tables, Connection source) throws SQLException {
    requireOwnTables(name, tables);
    try (Transaction target = new Transaction()) {
      target.run(connection -> SweepSettings.timeouts(PATIENCE, PATIENCE).execute(connection));
      for (SourceTable table : tables) {
        String quoted = name.quoted(table.name());
        target
            .run(connection -> TableColumns.ofTarget(quoted, table, connection))
            .accept(quoted + THERE, table);
        String rights =
            "SELECT bool_and(has_table_privilege(?, needed)) FROM unnest(ARRAY['INSERT', 'SELECT', 'DELETE']) needed";
        if (!target.run(
            connection ->
                new BoundSql(rights, SqlValues.typed("text", quoted))
                    .one(connection, row -> row.getBoolean(1)))) {
          throw new DoNotRetryException(
              "the destination's user needs INSERT on %s, and SELECT and DELETE to take back a batch that a crash cut off; grant them"
                  .formatted(Texts.oneLine(quoted)));
        }
      }
    }
  }

  @Override
  void prepare(List<String> sources) throws SQLException {
    try (Transaction target = new Transaction()) {
      Optional<String> open = target.run(connection -> record.prepare(sources, connection));
      if (open.isPresent()) {
        throw leftOpen(open.get(), record.table());
      }
      target.commit();
    }
  }

  @Override
  void settle(RowMover.Standing standing) throws SQLException {
    try (Transaction target = new Transaction()) {
      target.run(
          connection -> {
            new BoundSql(SETTINGS)
                .add(SweepSettings.timeouts(PATIENCE, PATIENCE))
                .execute(connection);
            record.endPredecessors(standing, connection);
            record.take(new BoundSql(), standing, connection);
            record.clear(standing.task(), connection);
            return true;
          });
      target.commit();
    }
  }

  @Override
  Copy open(Ticket ticket) throws SQLException {
    return new Shipment(ticket, new Transaction());
  }

  private final class Shipment implements Copy {
    private final Ticket ticket;
    private final Transaction target;
    private final Map<String, Long> counts = new LinkedHashMap<>();
    private boolean begun;

    Shipment(Ticket ticket, Transaction target) {
      this.ticket = ticket;
      this.target = target;
    }

    @Override
    public long add(Portion portion) throws SQLException {
      target.run(this::begin);
      String quoted = name.quoted(portion.table().name());
      String columns =
          target
              .run(connection -> TableColumns.ofTarget(quoted, portion.table(), connection))
              .accept(quoted + THERE, portion.table());
      CopyIn in =
          target.run(
              connection ->
                  connection
                      .unwrap(PGConnection.class)
                      .getCopyAPI()
                      .copyIn("COPY %s (%s) FROM STDIN".formatted(quoted, columns)));
      ByteArrayOutputStream buffer = new ByteArrayOutputStream();
      try {
        Portion.Sink sink =
            row -> {
              buffer.writeBytes(row);
              if (buffer.size() >= BUFFER_BYTES) {
                send(buffer, in);
              }
            };
        long rows =
            portion.copy(
                ticket.batch().transaction(), columns, "FORMAT text", List.of(MONEY), sink);
        send(buffer, in);
        counts.merge(
            quoted, requireAll(rows, target.run(connection -> in.endCopy()), quoted), Long::sum);
        return rows;
      } catch (IOException e) {
        throw new UncheckedIOException(e); // this sink throws none
      } finally {
        if (in.isActive()) {
          target.run(
              connection -> {
                in.cancelCopy();
                return true;
              });
        }
      }
    }

    private void send(ByteArrayOutputStream buffer, CopyIn in) throws SQLException {
      target.run(
          connection -> {
            in.writeToCopy(buffer.toByteArray(), 0, buffer.size());
            in.flushCopy();
            return true;
          });
      buffer.reset();
    }

    private boolean begin(Connection connection) throws SQLException {
      SweepSettings settings = ticket.batch().settings();
      BoundSql opening =
          new BoundSql(SETTINGS)
              .add(SweepSettings.timeouts(settings.lockTimeout(), settings.statementTimeout()));
      if (!begun && ticket.standing().isPresent()) {
        record.take(opening, ticket.standing().get(), connection);
      } else if (!begun) {
        opening.execute(connection);
      }
      begun = true;
      return true;
    }

    @Override
    public void commit() throws SQLException {
      target.run(this::begin);
      if (ticket.standing().isPresent()) {
        String task = ticket.standing().get().task();
        target.run(
            connection -> {
              record.note(task, ticket.receipt(), counts, near(), connection);
              return true;
            });
        target.commit();
      }
    }

    private List<String> near() {
      OpenBatch batch = ticket.batch();
      String low = batch.lowKey().get(0);
      String high = batch.highKey().get(0);
      return low == null || high == null || batch.keyedTable().isByPosition()
          ? List.of()
          : List.of(batch.keyColumns().get(0), low, high);
    }

    @Override
    public void close() throws SQLException {
      target.close();
    }
  }

  /** A transaction at the destination, whose errors say that they are from there. */
  private final class Transaction implements AutoCloseable {
    private final Connection connection;
    private final boolean autoCommit;

    Transaction() throws SQLException {
      try {
        connection = Borrowing.forWork(database);
        autoCommit = connection.getAutoCommit();
        connection.setAutoCommit(false);
      } catch (SQLException e) {
        throw labelled(e);
      }
    }

    <T> T run(Connections.Work<T> work) throws SQLException {
      try {
        return work.on(connection);
      } catch (SQLException e) {
        throw labelled(e);
      }
    }

    void commit() throws SQLException {
      run(
          open -> {
            open.commit();
            return true;
          });
    }

    @Override
    public void close() throws SQLException {
      try (connection) {
        if (!connection.isClosed()) {
          connection.rollback();
          connection.setAutoCommit(autoCommit);
        }
      }
    }
  }

  /** Without its cause, in which COPY quotes the row. A pool's timeout has no state of its own. */
  private static SQLException labelled(SQLException e) {
    return new SQLException(
        "at the destination: " + Errors.message(e),
        Objects.requireNonNullElse(e.getSQLState(), SqlStates.UNABLE_TO_CONNECT));
  }
}
