package dev.muster.internal.sweep.walk;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.internal.sweep.walk.ReplicaWatch.Replica;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The server writes one byte of log a second, and the bound is two seconds. */
class ReplicaWatchTest {
  private ReplicaWatch watch = watching();
  private String timeline = "1";

  @Test
  void aSilentReplicaIsBehindOnceTheBoundHasPassed() {
    assertThat(behindAt(1, physical(1, "a", 0))).isFalse();
    assertThat(behindAt(3, physical(1, "a", 0))).isFalse();
    assertThat(behindAt(4, physical(1, "a", 0))).isTrue();
    assertThat(watch.reason())
        .contains("replica 'a' is over 2.0s behind, by 4 bytes; the bound is 2.0s");
    assertThat(behindAt(5, physical(1, "a", 3))).isFalse();
  }

  @Test
  void aReplicaThatHasGoneIsNotMadeUpForByItsNamesake() {
    behindAt(1, physical(1, "a", 0), physical(2, "a", 1));
    assertThat(behindAt(4, physical(2, "a", 4))).isTrue();
    assertThat(behindAt(5, physical(2, "a", 5), physical(3, "a", 5))).isFalse();
  }

  @Test
  void aWiderBoundFreesTheSweepAtOnce() {
    behindAt(1, physical(1, "a", 0));
    assertThat(behindAt(4, physical(1, "a", 0))).isTrue();
    watch.bound(Duration.ofMinutes(1));
    assertThat(behindAt(5, physical(1, "a", 0))).isFalse();
  }

  @Test
  void twoThatHaveGoneMustBothComeBack() {
    behindAt(1, physical(1, "a", 0), physical(2, "a", 0));
    assertThat(behindAt(4, physical(3, "a", 4))).isTrue();
    assertThat(behindAt(5, physical(3, "a", 5))).isTrue();
    assertThat(behindAt(6, physical(3, "a", 6), physical(4, "a", 6))).isFalse();
  }

  @Test
  void aReplicaMayComeBackBeforeItsOldConnectionIsDropped() {
    behindAt(1, physical(1, "a", 0));
    behindAt(4, physical(1, "a", 0), physical(2, "a", 4));
    assertThat(behindAt(5, physical(2, "a", 5))).isFalse();
  }

  @Test
  void aFailoverForgetsTheReplicaThatWasPromoted() {
    behindAt(1, physical(1, "a", 0));
    timeline = "2";
    behindAt(4);
    assertThat(behindAt(9)).isFalse();
  }

  @Test
  void onlyNamedReplicasCount() {
    watch = watching("a");
    Replica delayed = new Replica(2, "delayed", "", false, 0, Duration.ofHours(1));
    behindAt(1, physical(1, "a", 1), delayed);
    assertThat(behindAt(9, physical(1, "a", 9), delayed)).isFalse();
    assertThat(behindAt(10, delayed)).isTrue();
  }

  @Test
  void aRestingLogicalConsumerCountsOnlyWhenNamed() {
    Replica consumer = new Replica(1, "cdc", "orders_slot", true, 0, Duration.ZERO);
    behindAt(1, consumer);
    assertThat(behindAt(4, consumer)).isFalse();
    assertThat(behindAt(5)).isFalse();
    watch = watching("orders_slot");
    assertThat(behindAt(1, consumer)).isFalse();
    assertThat(behindAt(4, consumer)).isTrue();
  }

  private static ReplicaWatch watching(String... names) {
    return new ReplicaWatch("db", Set.of(names), Duration.ofSeconds(2));
  }

  private static Replica physical(int pid, String name, long replayed) {
    return new Replica(pid, name, "", false, replayed, Duration.ZERO);
  }

  private boolean behindAt(int second, Replica... connected) {
    watch.observe(Duration.ofSeconds(second).toNanos(), timeline, second, List.of(connected));
    return watch.reason().isPresent();
  }
}
