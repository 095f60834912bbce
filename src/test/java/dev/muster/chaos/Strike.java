package dev.muster.chaos;

import dev.muster.fixture.FaultProxy;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** One fault's means: the cluster, the node that it has to itself, and its share of the seed. */
record Strike(ChaosCluster cluster, NodeSlot slot, Random random) {
  /** How long a fault waits for the statement or handler that it is aimed at. */
  private static final Duration AIM = Duration.ofSeconds(2);

  boolean kill(boolean rename) {
    slot.process().kill();
    if (rename) {
      slot.rename();
    }
    slot.start();
    return true;
  }

  /** Edits just before the leader dies, while there is none, and under its successor. */
  boolean editSchedules() {
    boolean before = ScheduleEdits.edit(cluster.servers(), random);
    slot.process().kill();
    boolean between = ScheduleEdits.edit(cluster.servers(), random);
    slot.start();
    return ScheduleEdits.edit(cluster.servers(), random) && before && between;
  }

  boolean terminate() {
    slot.stop();
    slot.start();
    return true;
  }

  boolean halt() {
    boolean halted = order(Misdeed.HALT);
    // Also when the order came too late to be called off.
    return kill(false) && halted;
  }

  /** Killed in a batch, so that its successor needs the checkpoint. */
  boolean moveProgressTable() {
    order(Misdeed.LINGER_IN_BATCH);
    slot.moveProgressTable();
    return kill(false);
  }

  boolean alter(Alteration alteration) throws InterruptedException {
    return cluster.operator().alter(alteration, random);
  }

  boolean revokeMusterTable() throws InterruptedException {
    return cluster.operator().revokeMusterTable(random);
  }

  boolean skewClock() {
    Duration skew = Duration.ofHours(random.nextLong(1, 50) * (random.nextBoolean() ? 1 : -1));
    slot.process().kill();
    slot.launch(skew);
    Duration seen = slot.awaitReady();
    if (seen.minus(skew).abs().toMinutes() > 5) {
      throw new IllegalStateException("faketime moved the clock by " + seen + ", not " + skew);
    }
    return true;
  }

  boolean freeze() throws InterruptedException {
    slot.process().freeze();
    outlastLease();
    slot.process().resume();
    return true;
  }

  /**
   * Keeps the node frozen, with all that it holds, until the others have ended the job's open runs.
   */
  boolean freezeThrough(String job) throws InterruptedException {
    slot.process().freeze();
    List<String> stuck = cluster.awaitOpenRuns(job);
    slot.process().resume();
    if (!stuck.isEmpty()) {
      throw new IllegalStateException("While " + slot.name() + " was frozen, " + stuck);
    }
    return true;
  }

  boolean order(Misdeed misdeed) {
    return slot.order(misdeed, AIM);
  }

  boolean delay() throws InterruptedException {
    FaultProxy proxy = slot.proxy();
    proxy.delay(Duration.ofMillis(random.nextLong(20, 600)));
    Thread.sleep(random.nextLong(500, 2_000));
    proxy.heal();
    return true;
  }

  boolean reset() {
    slot.proxy().reset();
    return true;
  }

  boolean drop() throws InterruptedException {
    FaultProxy proxy = slot.proxy();
    proxy.drop();
    Thread.sleep(random.nextLong(500, ChaosNode.LEASE.toMillis() * 3 / 2));
    proxy.heal();
    return true;
  }

  boolean loseReplyTo(String text) throws Exception {
    FaultProxy proxy = slot.proxy();
    boolean sprung = springs(proxy.loseReplyTo(text));
    proxy.heal();
    return sprung;
  }

  /** Partitions the node with a write on its way, which arrives after the node was replaced. */
  boolean deliverLate(String text) throws Exception {
    FaultProxy proxy = slot.proxy();
    boolean sprung = springs(proxy.holdAt(text));
    if (sprung) {
      outlastLease();
      cluster.awaitReplacement(slot);
    }
    proxy.heal();
    return sprung;
  }

  /** Never healed: the server keeps the write's locks until someone ends its backend. */
  boolean strand(String text) throws Exception {
    FaultProxy proxy = slot.proxy();
    boolean sprung = springs(proxy.strandAt(text));
    proxy.heal();
    return sprung;
  }

  /** Ends the node's backends, or everyone's. A task transaction goes by another name. */
  boolean terminateBackends() {
    String whose =
        random.nextInt(4) == 0
            ? "true"
            : "application_name = '" + slot.name() + "' OR application_name LIKE 'muster %'";
    return !cluster
        .servers()
        .query(
            "postgres",
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname IN ('own', 'remote') AND ("
                + whose
                + ")")
        .isEmpty();
  }

  boolean crashPostgres() throws InterruptedException {
    cluster.servers().crash(Duration.ofMillis(random.nextLong(1_000)));
    return true;
  }

  boolean promoteStandby() {
    return cluster.servers().failOver();
  }

  boolean deploy() throws InterruptedException {
    cluster.deploy();
    return true;
  }

  private void outlastLease() throws InterruptedException {
    Thread.sleep(ChaosNode.LEASE.toMillis() + random.nextLong(400, 1_200));
  }

  private static boolean springs(CompletableFuture<Void> trap) throws Exception {
    try {
      trap.get(AIM.toMillis(), TimeUnit.MILLISECONDS);
      return true;
    } catch (TimeoutException | CancellationException e) {
      return false;
    }
  }
}
