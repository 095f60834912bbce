package dev.muster.internal.pool;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import org.jspecify.annotations.Nullable;

/** Stand-ins for JDBC's large interfaces, which change a few calls and forward the rest. */
public final class Proxies {
  /** Answers a call. As in reflection, {@code arguments} is null if the method takes none. */
  public interface Calls {
    @Nullable Object answer(Method method, Object[] arguments) throws Throwable;
  }

  private Proxies() {}

  /** A stand-in that is equal only to itself. */
  public static <T> T of(Class<T> type, Calls calls) {
    InvocationHandler handler =
        (proxy, method, arguments) ->
            switch (method.getName()) {
              case "equals" -> proxy == arguments[0];
              case "hashCode" -> System.identityHashCode(proxy);
              default -> calls.answer(method, arguments);
            };
    return type.cast(
        Proxy.newProxyInstance(Proxies.class.getClassLoader(), new Class<?>[] {type}, handler));
  }

  /** Makes the call on the target, and throws what the target throws. */
  public static @Nullable Object forward(Object target, Method method, Object[] arguments)
      throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw e.getTargetException();
    }
  }
}
