package dev.muster.bench.scale;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** The command line. */
record ScaleOptions(Set<String> names, Map<String, Integer> numbers) {
  private static final Set<String> OPTIONS =
      Set.of("--rounds", "--percent", "--patience", "--limit");

  static ScaleOptions parse(String[] arguments, Predicate<String> isName) {
    ScaleOptions options = new ScaleOptions(new HashSet<>(), new HashMap<>());
    for (int i = 0; i < arguments.length; i++) {
      String argument = arguments[i];
      if (isName.test(argument)) {
        options.names.add(argument);
      } else if (!OPTIONS.contains(argument)) {
        throw new IllegalArgumentException("There is no benchmark or option \"" + argument + "\".");
      } else if (++i == arguments.length) {
        throw new IllegalArgumentException(argument + " needs a value.");
      } else if (!arguments[i].matches("[1-9][0-9]{0,3}")) {
        throw new IllegalArgumentException(
            argument + " is \"" + arguments[i] + "\"; give a whole number from 1 to 9999.");
      } else {
        options.numbers.put(argument, Integer.parseInt(arguments[i]));
      }
    }
    return options;
  }

  int rounds(int usual) {
    return numbers.getOrDefault("--rounds", usual);
  }

  int size(int full) {
    return Math.toIntExact(Math.max(1, (long) full * numbers.getOrDefault("--percent", 100) / 100));
  }

  Duration patience() {
    return Duration.ofSeconds(numbers.getOrDefault("--patience", 40));
  }

  Duration limit() {
    return Duration.ofSeconds(numbers.getOrDefault("--limit", 180));
  }
}
