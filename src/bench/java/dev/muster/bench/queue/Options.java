package dev.muster.bench.queue;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The command line. */
record Options(Set<String> scenarios, Map<String, String> values) {
  static final String USAGE =
      """
      Arguments: [scenario ...] [--option value ...]
             or: pages|failover|firing|sweep-speed|sweep-balance [its own arguments]
             or: scale [its own arguments]; see scale --help

      Scenarios (default: all): peers snapshot history waiting large scaling wave latency idle

        --cases a,b         of peers: drain, recurring, transaction (default: all)
        --contenders a,b    muster, muster-cold, bare-sql, and db-scheduler, jobrunr, quartz,
                            graphile, each also with -tuned (default: all). Only muster,
                            db-scheduler and quartz run recurring and transaction
                            (default: muster and the two tuned)
        --rounds 3          measurements of each figure
        --tasks 200000      the queue; slow peers get a share of it
        --jobs 10000        recurring jobs due together
        --writes 20000      tasks that write a row; Quartz gets a tenth
        --cap 8             seconds that a peer may drain for; half of that at its defaults
        --history 5000000   finished tasks kept
        --waiting 1000000   tasks that cannot run
        --large 2000000     tasks in the large run
        --large-rounds 1    measurements of the large run
        --processes 8       the largest cluster of processes
        --members 100       idle members
        --chart FILE        default: docs/images/benchmark.svg if no option but --cases
                            is given, otherwise target/bench/benchmark.svg""";

  private static final List<String> SCENARIOS =
      List.of(
          "peers", "snapshot", "history", "waiting", "large", "scaling", "wave", "latency", "idle");
  private static final Map<String, Integer> NUMBERS =
      Map.ofEntries(
          Map.entry("rounds", 3),
          Map.entry("tasks", 200_000),
          Map.entry("jobs", 10_000),
          Map.entry("writes", 20_000),
          Map.entry("cap", 8),
          Map.entry("history", 5_000_000),
          Map.entry("waiting", 1_000_000),
          Map.entry("large", 2_000_000),
          Map.entry("large-rounds", 1),
          Map.entry("processes", 8),
          Map.entry("members", 100));

  static Options parse(String[] arguments) {
    Options options = new Options(new HashSet<>(), new HashMap<>());
    for (int i = 0; i < arguments.length; i++) {
      String argument = arguments[i];
      String name = argument.replaceFirst("^--", "");
      if (SCENARIOS.contains(argument) || name.equals("help")) {
        options.scenarios.add(name);
      } else if (name.equals(argument)
          || !(NUMBERS.containsKey(name)
              || Set.of("contenders", "cases", "chart").contains(name))) {
        throw new IllegalArgumentException("There is no scenario or option \"" + argument + "\".");
      } else if (++i == arguments.length) {
        throw new IllegalArgumentException(argument + " needs a value.");
      } else if (NUMBERS.containsKey(name) && !arguments[i].matches("[1-9][0-9]{0,7}")) {
        throw new IllegalArgumentException(
            argument + " is \"" + arguments[i] + "\"; give a whole number from 1 to 99999999.");
      } else {
        options.values.put(name, arguments[i]);
      }
    }
    for (String contender : options.contenders(Workload.DRAIN)) {
      if (!PeersScenario.NAMES.contains(contender)) {
        throw new IllegalArgumentException("There is no contender \"" + contender + "\".");
      }
    }
    for (Workload workload : options.workloads()) {
      if (options.contenders(workload).isEmpty()) {
        throw new IllegalArgumentException(
            "None of those contenders runs the case \"" + workload.label() + "\".");
      }
    }
    return options;
  }

  boolean help() {
    return scenarios.contains("help");
  }

  boolean runs(String scenario) {
    return scenarios.isEmpty() || scenarios.contains(scenario);
  }

  /** The cases that were named, or else those that a chosen contender runs. */
  List<Workload> workloads() {
    return values.containsKey("cases")
        ? Stream.of(values.get("cases").split(",")).map(Workload::parse).toList()
        : Stream.of(Workload.values()).filter(workload -> !contenders(workload).isEmpty()).toList();
  }

  List<String> contenders(Workload workload) {
    if (values.containsKey("contenders")) {
      return Stream.of(values.get("contenders").split(",")).filter(workload::isRunBy).toList();
    }
    return workload == Workload.DRAIN
        ? PeersScenario.NAMES
        : List.of("muster", "db-scheduler-tuned", "quartz-tuned");
  }

  int number(String name) {
    return values.containsKey(name) ? Integer.parseInt(values.get(name)) : NUMBERS.get(name);
  }

  int rounds() {
    return number("rounds");
  }

  int tasks() {
    return number("tasks");
  }

  /** A trial at other sizes does not replace the published chart. */
  Path chart() {
    return Path.of(
        values.getOrDefault(
            "chart",
            Set.of("cases").containsAll(values.keySet())
                ? "docs/images/benchmark.svg"
                : "target/bench/benchmark.svg"));
  }
}
