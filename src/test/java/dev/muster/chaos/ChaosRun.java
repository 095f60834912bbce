package dev.muster.chaos;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Faults first, then healing, then the invariants. */
final class ChaosRun {
  static final int FAULTS = 36;

  private static final int AT_ONCE = 3;
  private static final int LISTED_VIOLATIONS = 10;
  private static final Map<String, String> WORK =
      Map.of(
          "runs",
          "muster.muster_runs WHERE state = 'succeeded'",
          "tasks",
          "muster.muster_tasks WHERE state = 'succeeded'",
          "queued tasks",
          "ledger.handled",
          "lost claims",
          "muster.muster_attempts WHERE outcome = 'lost'",
          "tasks lost five times",
          "muster.muster_tasks WHERE state = 'failed' AND losses >= 5",
          "lock takeovers",
          "ledger.takeovers",
          "requeuings",
          "ledger.duties WHERE what = 'requeuing'",
          "workflows",
          "muster.muster_runs WHERE job = 'flow' AND state = 'succeeded'",
          "terms",
          "ledger.terms");

  private final long seed;
  private final Random random;
  private final Timeline timeline = new Timeline();
  private final List<Fault> inflicted = new CopyOnWriteArrayList<>();
  private final List<String> violations = new ArrayList<>();
  private final Map<String, Long> work = new TreeMap<>();

  /** The faults of a run. */
  private interface Script {
    void play(ChaosCluster cluster) throws Exception;
  }

  ChaosRun(long seed) {
    this.seed = seed;
    // Random's first draws are alike for seeds that are close.
    this.random = new Random(new java.util.SplittableRandom(seed).nextLong());
  }

  /**
   * The seed's faults, three at a time. Of three seeds in a row, one fails over and one deploys.
   */
  Verdict drawn() {
    List<Fault> faults =
        new ArrayList<>(Stream.generate(() -> Fault.draw(random)).limit(FAULTS * 3L).toList());
    if (seed % 3 != 2) {
      faults.add(
          random.nextInt(FAULTS / 2), seed % 3 == 0 ? Fault.PROMOTE_STANDBY : Fault.ROLLING_DEPLOY);
    }
    return run(
        faults.contains(Fault.PROMOTE_STANDBY),
        Mutation.NONE,
        cluster -> inflict(cluster, faults, FAULTS));
  }

  /** Every kind of fault, in the seed's order. Those that miss are tried again. */
  Verdict everyFault() {
    List<Fault> faults = new ArrayList<>(List.of(Fault.values()));
    Collections.shuffle(faults, random);
    return run(
        true,
        Mutation.NONE,
        cluster -> {
          inflict(cluster, faults, faults.size());
          for (Fault fault : faults) {
            for (int tries = 0; tries < 30 && !inflicted.contains(fault); tries++) {
              inflictOne(cluster, fault, random);
            }
          }
        });
  }

  /** One fault, again and again until the invariant breaks or the fault has hit often enough. */
  Verdict repeating(Fault fault, int hits, Mutation mutation, Invariant watched) {
    return run(
        false,
        mutation,
        cluster -> {
          for (int tries = 0;
              tries < 10 * hits
                  && inflicted.size() < hits
                  && watched.violations(cluster.servers(), timeline).findAny().isEmpty();
              tries++) {
            inflictOne(cluster, fault, random);
          }
        });
  }

  private Verdict run(boolean withStandby, Mutation mutation, Script script) {
    try (var cluster = new ChaosCluster(withStandby, mutation, timeline)) {
      try {
        cluster.start();
        script.play(cluster);
        cluster.awaitRecovery().forEach(left -> violations.add("ALL_WORK_ENDS: " + left));
        if (violations.isEmpty()) {
          cluster.stopNodes();
        }
      } catch (Exception | AssertionError e) {
        violations.add("THE_RUN_COMPLETES: " + dev.muster.internal.text.Errors.trace(e));
      }
      if (!violations.isEmpty()) {
        cluster.dumpState();
      }
      check(cluster.servers());
    }
    return new Verdict(seed, List.copyOf(inflicted), work, violations, timeline.lines());
  }

  private void check(Servers servers) {
    for (Invariant invariant : Invariant.values()) {
      invariant
          .violations(servers, timeline)
          .limit(LISTED_VIOLATIONS)
          .forEach(found -> violations.add(invariant + ": " + found));
    }
    WORK.forEach(
        (name, rows) ->
            work.put(
                name, Long.parseLong(servers.query("own", "SELECT count(*) FROM " + rows).get(0))));
  }

  private void inflict(ChaosCluster cluster, List<Fault> faults, int enough) throws Exception {
    ExecutorService lanes = Executors.newFixedThreadPool(AT_ONCE);
    try {
      List<Future<?>> strikes = new ArrayList<>();
      for (Fault fault : faults) {
        Random share = new Random(random.nextLong());
        strikes.add(
            lanes.submit(() -> inflicted.size() < enough && inflictOne(cluster, fault, share)));
      }
      for (Future<?> strike : strikes) {
        strike.get();
      }
    } finally {
      lanes.shutdownNow();
      lanes.awaitTermination(1, TimeUnit.MINUTES);
    }
  }

  private boolean inflictOne(ChaosCluster cluster, Fault fault, Random share) throws Exception {
    Thread.sleep(share.nextLong(400));
    return cluster.inflict(fault, share) && inflicted.add(fault);
  }
}
