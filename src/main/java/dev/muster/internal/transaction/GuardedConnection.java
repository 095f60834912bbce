package dev.muster.internal.transaction;

import dev.muster.internal.catalog.Queries;
import dev.muster.internal.pool.LentSession;
import dev.muster.internal.pool.Proxies;
import dev.muster.internal.text.SqlStates;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The connections that handlers are given, which keep them from ending a task transaction by
 * accident, and see what they do to the session.
 */
public final class GuardedConnection {
  private static final Map<Integer, String> SET_ISOLATION =
      Map.of(
          Connection.TRANSACTION_READ_UNCOMMITTED,
              "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED",
          Connection.TRANSACTION_READ_COMMITTED, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
          Connection.TRANSACTION_REPEATABLE_READ, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
          Connection.TRANSACTION_SERIALIZABLE, "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE");
  private static final Set<String> TAKE_SQL =
      Set.of(
          "prepareStatement",
          "prepareCall",
          "execute",
          "executeQuery",
          "executeUpdate",
          "executeLargeUpdate",
          "addBatch");

  /** Sees each call on a connection first. */
  public interface CallRule {
    /** False if the call is dealt with, and must not reach the connection. */
    boolean passes(String method, Object @Nullable [] arguments) throws SQLException;
  }

  /** Sees SQL before it is prepared or run. */
  public interface SqlRule {
    void check(String sql) throws SQLException;
  }

  private GuardedConnection() {}

  /** A connection under those rules. What it returns leads back to it, never to the target. */
  public static Connection of(Supplier<Connection> target, CallRule calls, SqlRule sql) {
    Connection[] guard = new Connection[1];
    guard[0] =
        Proxies.of(
            Connection.class,
            (method, arguments) ->
                method.getName().equals("toString")
                    ? "a task's Connection"
                    : calls.passes(method.getName(), arguments)
                        ? delegate(guard[0], sql, target.get(), method, arguments)
                        : null);
    return guard[0];
  }

  /** Follows the task transaction from checkpoint to checkpoint. Savepoints work as usual. */
  static Connection transaction(Supplier<Connection> current, Supplier<LentSession> session) {
    return of(
        current,
        (name, arguments) -> {
          refuseEnding(name, arguments);
          if (name.equals("setTransactionIsolation")
              && arguments != null
              && SET_ISOLATION.containsKey(arguments[0])) {
            // The transaction has begun, so the driver would refuse; and this leaves the session as
            // it was.
            Queries.execute(current.get(), SET_ISOLATION.get(arguments[0]));
            return false;
          }
          if (name.startsWith("set")) {
            session.get().beforeCall(name);
          }
          return !name.equals("close");
        },
        sql -> session.get().beforeSql(sql));
  }

  /** Whether that call on a connection would end its transaction. */
  public static boolean ends(String name, Object @Nullable [] arguments) {
    return name.equals("commit")
        || name.equals("abort")
        || (name.equals("rollback") && arguments == null)
        || (name.equals("setAutoCommit") && arguments != null && Boolean.TRUE.equals(arguments[0]));
  }

  /** Throws if that call on a connection would end a task transaction. */
  public static void refuseEnding(String name, Object @Nullable [] arguments) throws SQLException {
    if (ends(name, arguments)) {
      throw new SQLException(
          name
              + "() is not allowed on a task transaction: return or save a checkpoint to commit it, and throw to roll it back",
          SqlStates.INVALID_TRANSACTION_TERMINATION);
    }
  }

  /** Runs {@code onClose}, once, in place of closing. */
  static Connection plain(Connection connection, LentSession session, Runnable onClose) {
    AtomicBoolean closed = new AtomicBoolean();
    return of(
        () -> connection,
        (name, arguments) -> {
          session.beforeCall(name);
          if (name.equals("close") && !closed.getAndSet(true)) {
            onClose.run();
          }
          return !name.equals("close");
        },
        session::beforeSql);
  }

  private static @Nullable Object delegate(
      Connection guard, SqlRule rule, Object target, Method method, Object[] arguments)
      throws Throwable {
    Class<?> type = method.getReturnType();
    Object first = arguments == null ? null : arguments[0];
    if (type == Connection.class
        || (method.getName().equals("unwrap") && first == Connection.class)) {
      return guard;
    }
    if (first instanceof String sql && TAKE_SQL.contains(method.getName())) {
      rule.check(sql);
    }
    Object result = Proxies.forward(target, method, arguments);
    boolean leadsBack = Statement.class.isAssignableFrom(type) || type == DatabaseMetaData.class;
    if (!leadsBack || result == null) {
      return result;
    }
    // The driver's statements show their values as text.
    return Proxies.of(
        type,
        (inner, given) ->
            inner.getName().equals("toString")
                ? "a task's " + type.getSimpleName()
                : delegate(guard, rule, result, inner, given));
  }
}
