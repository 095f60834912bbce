package dev.muster.chaos;

import dev.muster.internal.store.task.QueueIds;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Five node processes on one PostgreSQL. A fault has its node to itself while it lasts. */
final class ChaosCluster implements AutoCloseable {
  private static final int NODES = 5;
  private static final Duration HEALING = Duration.ofSeconds(120);

  private final Timeline timeline;
  private final Servers servers;
  private final Operator operator;
  private final Producers producers;
  private final List<NodeSlot> slots;
  private final Set<NodeSlot> struck = new HashSet<>();
  private volatile boolean deployed;

  ChaosCluster(boolean withStandby, Mutation mutation, Timeline timeline) {
    this.timeline = timeline;
    this.servers = new Servers(withStandby);
    this.operator = new Operator(servers, timeline);
    this.producers = new Producers(servers);
    this.slots =
        IntStream.rangeClosed(1, NODES)
            .mapToObj(index -> new NodeSlot(index, servers, mutation, timeline))
            .toList();
  }

  void start() {
    producers.start();
    slots.forEach(slot -> slot.launch(Duration.ZERO));
    slots.forEach(NodeSlot::awaitReady);
    KeyScheduleEdits.begin(servers);
  }

  Servers servers() {
    return servers;
  }

  Operator operator() {
    return operator;
  }

  /** Causes the fault and waits until it is over. False if it found nothing to hit. */
  boolean inflict(Fault fault, Random random) throws Exception {
    NodeSlot slot =
        switch (fault.target) {
          case ANY -> takeFrom(random.nextInt(NODES));
          case LEADER -> takeLeader();
          case NO_NODE -> null;
        };
    if (slot == null && fault.target != Fault.Target.NO_NODE) {
      return false;
    }
    try {
      String what = fault + (slot == null ? "" : " on " + slot.name());
      timeline.add("FAULT", what);
      boolean hit = fault.action.apply(new Strike(this, slot, random));
      timeline.add("FAULT", what + (hit ? " is over" : " found nothing to hit"));
      return hit;
    } finally {
      giveBack(slot);
    }
  }

  void deploy() throws InterruptedException {
    deployed = true;
    for (NodeSlot slot : slots) {
      take(slot);
      try {
        slot.deploy(2);
      } finally {
        giveBack(slot);
      }
    }
  }

  /**
   * Gives the others a few leases more to find the node dead; other faults may keep them from it.
   */
  void awaitReplacement(NodeSlot slot) throws InterruptedException {
    within(
        ChaosNode.LEASE.multipliedBy(2),
        "SELECT name FROM muster.muster_members WHERE name = '" + slot.name() + "'");
  }

  /** Waits for the job's runs so far, and returns those that did not end. */
  List<String> awaitOpenRuns(String job) throws InterruptedException {
    return within(
        HEALING,
        "SELECT 'run ' || id || ' did not end' FROM muster.muster_runs WHERE job = '%s' AND id <= %s AND finished_at IS NULL"
            .formatted(job, lastRun()));
  }

  /** Waits for all runs so far and a new one of each job, and returns what did not recover. */
  List<String> awaitRecovery() throws InterruptedException {
    timeline.add("HEALED", "waiting for the work to end");
    producers.close();
    if (deployed) {
      slots.get(0).deploy(0); // someone must be able to finish the old release's last run
    }
    ScheduleEdits.reset(servers);
    String last = lastRun();
    String names = slots.stream().map(NodeSlot::name).collect(Collectors.joining(","));
    return within(
        HEALING,
        """
        SELECT format('run %%s of %%s is %%s: %%s', id, job, state, ARRAY(
          SELECT concat_ws(' ', name, state, node) FROM muster.muster_tasks WHERE run_id = r.id AND state <> 'succeeded'))
        FROM muster.muster_runs r WHERE id <= %s AND finished_at IS NULL
        UNION ALL
        SELECT 'no new run of ' || j || ' has succeeded' FROM unnest('{%s}'::text[]) j
        WHERE NOT EXISTS (SELECT FROM muster.muster_runs WHERE job = j AND id > %s AND state = 'succeeded')
        UNION ALL
        SELECT 'no heartbeat from ' || n FROM unnest('{%s}'::text[]) n
        WHERE NOT EXISTS (SELECT FROM muster.muster_members WHERE name = n AND heartbeat_at > now() - lease)
        UNION ALL
        SELECT format('queued task %%s is %%s', id, state) FROM muster.muster_tasks
        WHERE enqueued_at IS NOT NULL AND state IN ('waiting', 'running') AND NOT EXISTS (TABLE ledger.passed_over)"""
            .formatted(last, String.join(",", Workload.JOBS), last, names));
  }

  void dumpState() {
    servers
        .query(
            "own",
            "SELECT pid, application_name, state, wait_event, now() - state_change, left(query, 80) FROM pg_stat_activity WHERE state <> 'idle'")
        .forEach(row -> timeline.add("BACKEND", row));
    slots.forEach(NodeSlot::dumpThreads);
  }

  /** Stops the nodes, so that the ledger stands still. */
  void stopNodes() {
    slots.forEach(slot -> slot.process().terminate());
    slots.forEach(NodeSlot::stop);
  }

  @Override
  public void close() {
    producers.close();
    slots.forEach(NodeSlot::close);
    servers.close();
  }

  private String lastRun() {
    return servers
        .query(
            "own",
            "SELECT coalesce(max(id), 0) FROM muster.muster_runs WHERE id < " + QueueIds.FIRST_RUN)
        .get(0);
  }

  /** Waits until the query finds nothing, and returns what it found last. */
  private List<String> within(Duration patience, String sql) throws InterruptedException {
    long end = System.nanoTime() + patience.toNanos();
    List<String> found = servers.query("postgres", "SELECT 1");
    while (!found.isEmpty() && System.nanoTime() - end < 0) {
      try {
        found = servers.query("own", sql);
      } catch (IllegalStateException e) {
        found = List.of(e.getCause().toString());
      }
      Thread.sleep(found.isEmpty() ? 0 : 400);
    }
    return found;
  }

  private NodeSlot takeLeader() {
    List<String> leader =
        servers.query(
            "own",
            "SELECT m.name FROM muster.muster_schedulers s JOIN muster.muster_members m ON m.id = s.leader_id");
    synchronized (this) {
      return slots.stream()
          .filter(slot -> leader.contains(slot.name()) && struck.add(slot))
          .findFirst()
          .orElse(null);
    }
  }

  private synchronized NodeSlot takeFrom(int first) {
    return IntStream.range(first, first + NODES)
        .mapToObj(i -> slots.get(i % NODES))
        .filter(struck::add)
        .findFirst()
        .orElse(null);
  }

  private synchronized void take(NodeSlot slot) throws InterruptedException {
    while (!struck.add(slot)) {
      wait();
    }
  }

  private synchronized void giveBack(NodeSlot slot) {
    struck.remove(slot);
    notifyAll();
  }
}
