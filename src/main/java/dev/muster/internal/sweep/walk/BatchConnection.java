package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.template.SqlLexer;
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
    List<String> code;
    try {
      code =
          SqlLexer.tokens(sql).stream()
              .filter(token -> token.kind() != SqlLexer.Kind.BLANK)
              .map(token -> token.text().toLowerCase(Locale.ROOT))
              .toList();
    } catch (IllegalArgumentException unclosed) {
      return; // the server says it better
    }
    for (int i = 0; i < code.size(); i++) {
      if ((i == 0 || code.get(i - 1).equals(";"))
          && ENDINGS.contains(code.get(i))
          && !code.subList(i, Math.min(i + 3, code.size())).contains("to")) {
        throw refusal(code.get(i).toUpperCase(Locale.ROOT));
      }
    }
  }

  private static SQLException refusal(String what) {
    return new SQLException(
        what
            + " is not allowed on a batch's connection; return to commit the batch, or throw to roll it back",
        "2D000");
  }
}
