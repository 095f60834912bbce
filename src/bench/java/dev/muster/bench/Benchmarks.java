package dev.muster.bench;

import dev.muster.bench.queue.QueueBenchmark;
import dev.muster.bench.scale.ScaleBenchmark;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The one command. A first argument such as {@code sweep-speed} runs this package's {@code
 * SweepSpeedBenchmark} with the rest; anything else goes to {@link ScaleBenchmark} if it is one of
 * its names, or else to {@link QueueBenchmark}.
 */
public final class Benchmarks {
  private Benchmarks() {}

  public static void main(String[] arguments) throws ReflectiveOperationException {
    Optional<Class<?>> named = arguments.length == 0 ? Optional.empty() : find(arguments[0]);
    String[] rest = Arrays.copyOfRange(arguments, named.isPresent() ? 1 : 0, arguments.length);
    try {
      named
          .orElse(
              arguments.length > 0 && ScaleBenchmark.has(arguments[0])
                  ? ScaleBenchmark.class
                  : QueueBenchmark.class)
          .getMethod("main", String[].class)
          .invoke(null, (Object) rest);
    } catch (InvocationTargetException e) {
      e.getCause().printStackTrace();
      System.exit(1); // a failed contender may have left threads behind
    }
  }

  private static Optional<Class<?>> find(String name) {
    if (!name.matches("[a-z]+(-[a-z]+)*")) {
      return Optional.empty();
    }
    String words =
        Stream.of(name.split("-"))
            .map(word -> Character.toUpperCase(word.charAt(0)) + word.substring(1))
            .collect(Collectors.joining());
    try {
      return Optional.of(
          Class.forName(Benchmarks.class.getPackageName() + "." + words + "Benchmark"));
    } catch (ClassNotFoundException e) {
      return Optional.empty();
    }
  }
}
