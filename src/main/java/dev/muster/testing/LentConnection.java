package dev.muster.testing;

import dev.muster.internal.transaction.GuardedConnection;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;

/** A test's connection as a {@link FakeTask} lends it, with the rules of a real task's. */
final class LentConnection {
  private LentConnection() {}

  /** It ignores {@code close}, and as a task transaction it refuses whatever would end one. */
  static Connection of(Connection given, boolean transaction) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          String name = method.getName();
          if (transaction) {
            GuardedConnection.refuseEnding(name, arguments);
          }
          try {
            return switch (name) {
              case "close" -> null;
              case "equals" -> proxy == arguments[0];
              default -> method.invoke(given, arguments);
            };
          } catch (InvocationTargetException e) {
            throw e.getTargetException();
          }
        };
    return (Connection)
        Proxy.newProxyInstance(
            LentConnection.class.getClassLoader(), new Class<?>[] {Connection.class}, handler);
  }
}
