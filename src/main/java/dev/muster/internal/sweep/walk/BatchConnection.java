package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.template.SqlStatement;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.transaction.GuardedConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** A batch's connection as its handler sees it: unable to end the transaction, or to outlive it. */
final class BatchConnection {
  private static final Set<String> ENDINGS = Set.of("commit", "end", "rollback", "abort");

  private BatchConnection() {}

  static Connection guard(Connection connection, Runnable requireOpen) {
    return GuardedConnection.of(
        () -> connection,
        (name, arguments) -> {
          if (GuardedConnection.ends(name, arguments)) {
            throw refusal(name);
          } else if (name.equals("close") || name.equals("setAutoCommit")) {
            return false;
          }
          requireOpen.run();
          return true;
        },
        BatchConnection::refuseEnding);
  }

  /** Refuses a script with a COMMIT or the like. A rollback to a savepoint ends nothing. */
  private static void refuseEnding(String sql) throws SQLException {
    List<SqlStatement> statements;
    try {
      statements = SqlStatement.split(sql);
    } catch (IllegalArgumentException unclosed) {
      return; // the server reports it more exactly
    }
    for (SqlStatement one : statements) {
      if (ENDINGS.contains(one.word(0)) && !one.word(1).equals("to") && !one.word(2).equals("to")) {
        throw refusal(one.word(0).toUpperCase(Locale.ROOT));
      }
    }
  }

  private static SQLException refusal(String what) {
    return new SQLException(
        what
            + " is not allowed on a batch's connection; return to commit the batch, or throw to roll it back",
        SqlStates.INVALID_TRANSACTION_TERMINATION);
  }
}
