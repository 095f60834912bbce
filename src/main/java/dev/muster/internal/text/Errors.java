package dev.muster.internal.text;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Describes and classifies throwables, whatever their messages and causes hold. */
public final class Errors {
  public static final int MAX_SUMMARY = 2_000;
  public static final int MAX_TRACE = 16_000;
  private static final int MAX_CAUSES = 10;
  private static final int MAX_FRAMES = 40;

  private Errors() {}

  /** One bounded line with the throwable's type and message, and its root cause's. */
  public static String summary(Throwable error) {
    List<Throwable> causes = causes(error);
    String line = headline(error);
    Throwable root = causes.get(causes.size() - 1);
    if (causes.size() > 1 && !line.contains(message(root))) {
      line += "; caused by " + headline(root);
    }
    return Texts.cut(line, MAX_SUMMARY);
  }

  /** A bounded stack trace that PostgreSQL can store. */
  public static String trace(Throwable error) {
    StringBuilder out = new StringBuilder();
    for (Throwable cause : causes(error)) {
      out.append(out.isEmpty() ? "" : "Caused by: ").append(headline(cause)).append('\n');
      Arrays.stream(cause.getStackTrace())
          .limit(MAX_FRAMES)
          .forEach(frame -> out.append("\tat ").append(frame).append('\n'));
    }
    return Texts.cut(Texts.lines(out.toString()), MAX_TRACE);
  }

  /** The throwable and its causes, outermost first. */
  public static List<Throwable> causes(Throwable error) {
    List<Throwable> causes = new ArrayList<>();
    for (Throwable t = error; t != null && causes.size() < MAX_CAUSES; t = t.getCause()) {
      causes.add(t);
    }
    return causes;
  }

  /** The first SQLSTATE among the causes, or the empty string. */
  public static String sqlState(Throwable error) {
    for (Throwable cause : causes(error)) {
      if (cause instanceof SQLException sql && sql.getSQLState() != null) {
        return sql.getSQLState();
      }
    }
    return "";
  }

  /** Whether its SQLSTATE is one of these {@link SqlStates}. */
  public static boolean hasState(Throwable error, String... states) {
    return List.of(states).contains(sqlState(error));
  }

  /** Whether the connection broke or the server ended it. */
  public static boolean isConnectionLoss(Throwable error) {
    String state = sqlState(error);
    return state.startsWith(SqlStates.CONNECTION_CLASS)
        || state.startsWith(SqlStates.SERVER_ENDED_SESSION)
        || state.equals(SqlStates.IDLE_IN_TRANSACTION_TIMEOUT);
  }

  /** Whether the transaction was rolled back for a deadlock or a serialization failure. */
  public static boolean isConflict(Throwable error) {
    return hasState(error, SqlStates.SERIALIZATION_FAILURE, SqlStates.DEADLOCK_DETECTED);
  }

  private static String headline(Throwable error) {
    String message = message(error);
    return error.getClass().getName() + (message.isEmpty() ? "" : ": " + message);
  }

  /**
   * The exception as it may be logged or thrown on: itself, or if it quotes values, a copy without
   * them.
   */
  public static SQLException withoutValues(SQLException error) {
    String message = String.valueOf(error.getMessage());
    if (ServerMessages.withoutValues(message, causes(error)).equals(message)) {
      return error;
    }
    var copy = new SQLException(message(error), error.getSQLState());
    copy.setStackTrace(error.getStackTrace());
    return copy;
  }

  /** The message as one bounded line, without the rows and bound values that it may quote. */
  public static String message(Throwable error) {
    try {
      String message = error.getMessage();
      return message == null
          ? ""
          : Texts.oneLine(
              Texts.cut(ServerMessages.withoutValues(message, causes(error)), MAX_SUMMARY));
    } catch (RuntimeException | StackOverflowError e) {
      return "(its getMessage() threw " + e.getClass().getName() + ")";
    }
  }
}
