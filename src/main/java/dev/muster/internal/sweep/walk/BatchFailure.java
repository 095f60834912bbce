package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.template.TableChangedException;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.job.DoNotRetryException;
import java.io.InterruptedIOException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.channels.ClosedChannelException;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.SQLRecoverableException;
import java.sql.SQLTransientException;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** What a batch's error says about trying again. */
public enum BatchFailure {
  /** A deadlock or a serialization failure: the same batch may well succeed. */
  CONFLICT,
  LOCK_TIMEOUT,
  STATEMENT_TIMEOUT,
  /** The batch's check failed. */
  TABLE_CHANGED,
  /** A name, type or grant does not fit, perhaps because the swept table has changed. */
  DEFINITION,
  CONNECTION,
  /** One row's data could have caused it. */
  DATA,
  OTHER;

  /** Not-null, check and check-option violations, whose detail is the whole failing row. */
  private static final Set<String> SHOW_THE_ROW =
      Set.of(
          SqlStates.NOT_NULL_VIOLATION,
          SqlStates.CHECK_VIOLATION,
          SqlStates.CHECK_OPTION_VIOLATION);

  /** The error without the row's columns, which must not reach logs or Muster's tables. */
  public static Exception withoutRow(Exception error) {
    for (Throwable cause : Errors.causes(error)) {
      ServerErrorMessage server =
          cause instanceof PSQLException sql ? sql.getServerErrorMessage() : null;
      if (server != null && SHOW_THE_ROW.contains(server.getSQLState())) {
        SQLException bare =
            new SQLException(
                server.getSeverity() + ": " + server.getMessage(), server.getSQLState());
        bare.setStackTrace(cause.getStackTrace());
        return of(error) == OTHER ? new DoNotRetryException(Errors.summary(bare), bare) : bare;
      }
    }
    return error;
  }

  public static BatchFailure of(Exception error) {
    if (has(error, DoNotRetryException.class) || has(error, InterruptedException.class)) {
      return OTHER;
    }
    if (has(error, TableChangedException.class)) {
      return TABLE_CHANGED;
    }
    if (Errors.isConflict(error)) {
      return CONFLICT;
    }
    if (Errors.isConnectionLoss(error)) {
      return CONNECTION;
    }
    String state = Errors.sqlState(error);
    return switch (state) {
      case SqlStates.LOCK_NOT_AVAILABLE -> LOCK_TIMEOUT;
      case SqlStates.QUERY_CANCELED, SqlStates.TRANSACTION_TIMEOUT -> STATEMENT_TIMEOUT;
      case SqlStates.UNDEFINED_SCHEMA, SqlStates.INTERNAL_ERROR -> DEFINITION;
      case "" -> Errors.causes(error).stream().anyMatch(BatchFailure::isOutage) ? OTHER : DATA;
      default ->
          state.startsWith(SqlStates.SYNTAX_OR_ACCESS_CLASS)
              ? DEFINITION
              : SqlStates.mayBeCausedByRow(state) ? DATA : OTHER;
    };
  }

  /** Whether the SQL is wrong in a way that no further attempt can mend. */
  public static boolean isMistake(Exception error) {
    return Errors.hasState(
        error, SqlStates.SYNTAX_ERROR, SqlStates.UNDEFINED_COLUMN, SqlStates.UNDEFINED_FUNCTION);
  }

  /** Whether the error itself says that the row is at fault, as a handler's own does not. */
  static boolean blamesData(Exception error) {
    return !Errors.sqlState(error).isEmpty() || has(error, SQLDataException.class);
  }

  private static boolean has(Exception error, Class<? extends Exception> cause) {
    return Errors.causes(error).stream().anyMatch(cause::isInstance);
  }

  private static boolean isOutage(Throwable error) {
    return error instanceof SocketException
        || error instanceof InterruptedIOException
        || error instanceof UnknownHostException
        || error instanceof ClosedChannelException
        || error instanceof TimeoutException
        || error instanceof SQLTransientException
        || error instanceof SQLRecoverableException;
  }
}
