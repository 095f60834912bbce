package dev.muster.chaos;

import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** A thing that goes wrong, and ends by itself. Each says whether it took effect. */
enum Fault {
  KILL_WORKER(Target.ANY, 1, strike -> strike.kill(true)),
  KILL_LEADER(Target.LEADER, 1, strike -> strike.kill(true)),
  EDIT_SCHEDULES(Target.LEADER, 2, Strike::editSchedules),
  RESTART_SAME_NAME(Target.ANY, 1, strike -> strike.kill(false)),
  SIGTERM(Target.ANY, 1, Strike::terminate),
  SKEW_CLOCK(Target.ANY, 1, Strike::skewClock),
  FREEZE(Target.ANY, 2, Strike::freeze),
  FREEZE_LEADER(Target.LEADER, 2, Strike::freeze),
  FREEZE_IN_TRANSACTION(Target.ANY, 3, strike -> strike.order(Misdeed.LINGER) && strike.freeze()),
  FREEZE_IN_BATCH(
      Target.ANY,
      3,
      strike -> strike.order(Misdeed.LINGER_IN_BATCH) && strike.freezeThrough("sweeping")),
  FREEZE_WITH_LOCK(
      Target.ANY,
      2,
      strike -> strike.order(Misdeed.LINGER_WITH_LOCK) && strike.freezeThrough("locking")),
  DELAY(Target.ANY, 2, Strike::delay),
  RESET(Target.ANY, 3, Strike::reset),
  DROP(Target.ANY, 2, Strike::drop),
  LOSE_COMMIT_REPLY(Target.ANY, 3, strike -> strike.loseReplyTo("\0COMMIT\0")),
  LOSE_CLAIM_REPLY(Target.ANY, 2, strike -> strike.loseReplyTo("token = token + 1")),
  LOSE_CHECKPOINT_REPLY(Target.ANY, 2, strike -> strike.loseReplyTo("SET checkpoint = ")),
  LOSE_COMPLETION_REPLY(
      Target.ANY, 2, strike -> strike.loseReplyTo("_tasks SET state = 'succeeded'")),
  LATE_OUTCOME(Target.ANY, 2, strike -> strike.deliverLate("t SET state = 'succeeded'")),
  LATE_FIRING(Target.LEADER, 2, strike -> strike.deliverLate("SET fired_schedule = ")),
  HALF_SENT_WRITE(Target.LEADER, 1, strike -> strike.strand("leader_id IS NOT NULL")),
  TERMINATE_BACKENDS(Target.ANY, 3, Strike::terminateBackends),
  HOLD_POOL(Target.ANY, 1, strike -> strike.order(Misdeed.HOLD_POOL)),
  HANG(Target.ANY, 1, strike -> strike.order(Misdeed.HANG)),
  IGNORE_INTERRUPTS(Target.ANY, 1, strike -> strike.order(Misdeed.IGNORE_INTERRUPTS)),
  EXHAUST_HEAP(Target.ANY, 1, strike -> strike.order(Misdeed.EXHAUST_HEAP)),
  HALT(Target.ANY, 1, Strike::halt),
  MOVE_PROGRESS_TABLE(Target.ANY, 2, Strike::moveProgressTable),
  REPLACE_TABLE(Target.NO_NODE, 1, strike -> strike.alter(Alteration.REPLACED)),
  CHANGE_COLLATION(Target.NO_NODE, 1, strike -> strike.alter(Alteration.RECOLLATED)),
  DETACH_PARTITION(Target.NO_NODE, 1, strike -> strike.alter(Alteration.DETACHED)),
  REWRITE_TABLE(Target.NO_NODE, 1, strike -> strike.alter(Alteration.REWRITTEN)),
  LOCK_TABLE(Target.NO_NODE, 1, strike -> strike.alter(Alteration.LOCKED)),
  REVOKE_SWEPT_TABLE(Target.NO_NODE, 1, strike -> strike.alter(Alteration.REVOKED)),
  ENABLE_ROW_SECURITY(Target.NO_NODE, 1, strike -> strike.alter(Alteration.SECURED)),
  REVOKE_MUSTER_TABLE(Target.NO_NODE, 2, Strike::revokeMusterTable),
  CRASH_POSTGRES(Target.NO_NODE, 1, Strike::crashPostgres),
  PROMOTE_STANDBY(Target.NO_NODE, 0, Strike::promoteStandby),
  ROLLING_DEPLOY(Target.NO_NODE, 0, Strike::deploy);

  final Target target;

  /** How often a seed draws it. One with no weight is added to some seeds, once. */
  final int weight;

  final Action action;

  /** The node that a fault is aimed at. */
  enum Target {
    ANY,
    LEADER,
    NO_NODE
  }

  /** Causes the fault and waits until it is over. False if it found nothing to hit. */
  interface Action {
    boolean apply(Strike strike) throws Exception;
  }

  Fault(Target target, int weight, Action action) {
    this.target = target;
    this.weight = weight;
    this.action = action;
  }

  static Fault draw(Random random) {
    List<Fault> weighted =
        Stream.of(values())
            .flatMap(fault -> Collections.nCopies(fault.weight, fault).stream())
            .toList();
    return weighted.get(random.nextInt(weighted.size()));
  }
}
