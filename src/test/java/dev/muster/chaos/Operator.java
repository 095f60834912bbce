package dev.muster.chaos;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/** Changes tables and grants under running nodes, puts them back, and retries what failed. */
final class Operator {
  private static final Duration AIM = Duration.ofSeconds(10);
  private static final Duration HOLD = Duration.ofSeconds(3);
  private static final Duration HEALING = Duration.ofSeconds(120);

  private final Servers servers;
  private final Timeline timeline;
  private final Set<Alteration> underWay = ConcurrentHashMap.newKeySet();

  Operator(Servers servers, Timeline timeline) {
    this.servers = servers;
    this.timeline = timeline;
  }

  /**
   * Starts the table's sweep, and keeps the change in force from its midst until the run has ended
   * or had time to. The run may fail, but must succeed once the change is undone.
   */
  boolean alter(Alteration alteration, Random random) throws InterruptedException {
    if (!underWay.add(alteration)) {
      return false;
    }
    String database = random.nextBoolean() ? "own" : "remote";
    long run = servers.administer(admin -> admin.trigger(alteration.table()).id());
    String where = "'%s', %s".formatted(alteration.watched(), run);
    boolean hit =
        within(AIM, () -> ask(database, "SELECT ledger.swept(" + where + ") > 0"))
            && insist(
                    database,
                    "SELECT ledger.alter_midway(%s, $$%s$$)".formatted(where, alteration.change))
                .contains("t");
    if (hit && !alteration.undo.isEmpty()) {
      within(HOLD, () -> Set.of("succeeded", "failed").contains(state(run)));
      timeline.add(
          "OPERATOR", "run %s is %s with %s.%s".formatted(run, state(run), database, alteration));
      insist(database, alteration.undo);
    }
    if (!within(HEALING, () -> retryUnlessSucceeded(run))) {
      throw new IllegalStateException(
          "After %s, run %s is %s".formatted(alteration, run, state(run)));
    }
    underWay.remove(alteration);
    return hit;
  }

  /** Takes one of Muster's own tables from the nodes for a while. */
  boolean revokeMusterTable(Random random) throws InterruptedException {
    List<String> tables =
        servers.query(
            "own", "SELECT tablename FROM pg_tables WHERE schemaname = 'muster' ORDER BY 1");
    String table = "muster." + tables.get(random.nextInt(tables.size()));
    timeline.add("OPERATOR", "revokes " + table);
    insist("own", "REVOKE ALL ON " + table + " FROM node");
    Thread.sleep(random.nextLong(500, ChaosNode.LEASE.toMillis() * 3 / 2));
    insist("own", "GRANT SELECT, INSERT, UPDATE, DELETE ON " + table + " TO node");
    return true;
  }

  private boolean retryUnlessSucceeded(long run) {
    String state = state(run);
    if (state.equals("failed")) {
      timeline.add("OPERATOR", "retries run " + run);
      servers.administer(
          admin -> {
            admin.retry(run);
            return run;
          });
    }
    return state.equals("succeeded");
  }

  private String state(long run) {
    return servers.query("own", "SELECT state FROM muster.muster_runs WHERE id = " + run).get(0);
  }

  private boolean ask(String database, String sql) {
    return servers.query(database, sql).contains("t");
  }

  /** In short tries, since a frozen node may hold the table and other faults need the server. */
  private List<String> insist(String database, String sql) throws InterruptedException {
    long end = System.nanoTime() + HEALING.toNanos();
    while (true) {
      try {
        return servers.query(database, "SET lock_timeout = 500; " + sql);
      } catch (IllegalStateException e) {
        if (System.nanoTime() - end > 0) {
          throw e;
        }
        Thread.sleep(100);
      }
    }
  }

  private static boolean within(Duration patience, BooleanSupplier condition)
      throws InterruptedException {
    long end = System.nanoTime() + patience.toNanos();
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - end > 0) {
        return false;
      }
      Thread.sleep(100);
    }
    return true;
  }
}
