package dev.muster.chaos;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import javax.sql.DataSource;

/**
 * A defence taken away, to show that the harness notices. It is done to the statements on their way
 * to the driver, so the library has no switch for it.
 */
enum Mutation {
  NONE("(?!)", ""),
  TASK_FENCE(
      "(t\\.token = c\\.token|token = \\?) AND (t\\.)?owner_id IS NOT NULL(?=\\s+RETURNING)",
      "($1 OR true)"),
  TERM_FENCE("term = \\? AND leader_id IS NOT NULL", "(term = ? OR true)"),
  /** A namesake that has yet to end counts as succeeded. */
  NAMESAKE_CHECK("WHEN 'succeeded' THEN 4 ELSE 3", "WHEN 'succeeded' THEN 4 ELSE 4"),
  /** Commits the batch, and only then writes its checkpoint. */
  CHECKPOINT_ATOMICITY("muster_checkpoints AS c|muster_progress\\s+SET checkpoint", "$0"),
  /** A node's poll forgets the transactions that were open at its last. */
  LATE_COMMITS(
      "muster_committed_since\\(\\?::pg_snapshot\\)(?=[^;]*AS first_listed)",
      "$0 WITH ORDINALITY s (low, high, n) WHERE n = 1"),
  /** A batch finds its table the same, whatever has been done to it. */
  TABLE_CHECK("concat_ws\\(' '(?=, current_database\\(\\), pg_relation_filenode)", "format(''");

  /** A node prints this once it has changed a statement. */
  static final String APPLIED = "mutation applied";

  private final Pattern pattern;
  private final String replacement;

  Mutation(String pattern, String replacement) {
    this.pattern = Pattern.compile(pattern);
    this.replacement = replacement;
  }

  DataSource applyTo(DataSource pool) {
    AtomicBoolean applied = new AtomicBoolean();
    return this == NONE
        ? pool
        : (DataSource)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {DataSource.class},
                (proxy, method, arguments) -> {
                  if (method.getName().equals("equals")) {
                    return proxy == arguments[0];
                  }
                  Object result = invoke(method, pool, arguments);
                  return result instanceof Connection connection
                      ? applyTo(connection, applied)
                      : result;
                });
  }

  private Object applyTo(Connection connection, AtomicBoolean applied) {
    return Proxy.newProxyInstance(
        getClass().getClassLoader(),
        new Class<?>[] {Connection.class},
        (proxy, method, arguments) -> {
          if (method.getName().equals("prepareStatement")
              && pattern.matcher((String) arguments[0]).find()) {
            arguments[0] = pattern.matcher((String) arguments[0]).replaceAll(replacement);
            if (this == CHECKPOINT_ATOMICITY && !connection.getAutoCommit()) {
              connection.commit();
            }
            if (!applied.getAndSet(true)) {
              System.out.println(APPLIED);
            }
          }
          return invoke(method, connection, arguments);
        });
  }

  private static Object invoke(Method method, Object target, Object[] arguments) throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }
}
