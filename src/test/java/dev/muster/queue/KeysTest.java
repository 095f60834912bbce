package dev.muster.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.admin.EnqueueResult;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** At most one waiting task for a key. */
class KeysTest extends OnQueue {
  private static final Duration DAY = Duration.ofDays(1);

  @Test
  void aSecondIsDroppedAndTheKeyIsFreeOnceItsTaskHasEnded() {
    EnqueueResult first = admin.enqueue(MAIL.task("first").key("k"));
    EnqueueResult second = admin.enqueue(MAIL.task("second").key("k"));
    assertThat(List.of(first.added(), second.added())).containsExactly(true, false);
    assertThat(admin.findTask(MAIL, "k").orElseThrow().id())
        .isEqualTo(first.taskId())
        .isEqualTo(second.taskId());
    assertThat(admin.enqueue(many(3, i -> MAIL.task("j" + i).key("j")))).isEqualTo(1);

    node("a", recording());
    awaitState("succeeded", 2);
    assertThat(admin.findTask(MAIL, "k")).isEmpty();
    admin.enqueue(MAIL.task("third").key("k"));

    awaitDone(3);
    assertThat(done).containsExactlyInAnyOrder("first", "j0", "third");
  }

  @Test
  void replacingMovesPayloadAndTimeUpToTheLongestWait() {
    node("a", recording());
    admin.enqueue(MAIL.task("first").key("k").after(DAY));
    Instant due = admin.findTask(MAIL, "k").orElseThrow().dueAt().orElseThrow();

    admin.enqueue(MAIL.task("second").key("k").at(due.plus(DAY)).replacing());
    assertThat(admin.findTask(MAIL, "k").orElseThrow().dueAt()).contains(due.plus(DAY));
    admin.enqueue(MAIL.task("third").key("k").after(DAY).replacingWithin(Duration.ofMillis(1)));

    awaitDone(1);
    assertThat(done).containsExactly("third");
  }

  @Test
  void theLongestWaitAlsoBoundsALoneTask() {
    node("a", recording());

    admin.enqueue(MAIL.task("java").key("j").after(DAY).replacingWithin(Duration.ofMillis(1)));
    database.queryLong(
        "SELECT muster_enqueue('billing', 'mail', 'sql', key => 's', run_at => now() + '1 day', replace_within => '1 ms')");

    awaitDone(2);
    assertThat(done).containsExactlyInAnyOrder("java", "sql");
  }

  @ParameterizedTest
  @CsvSource({",", "g,g", "g,h", "g,"})
  void oneThatArrivesWhileTheFirstRunsCausesOneMoreAfterIt(String firstGroup, String laterGroup)
      throws InterruptedException {
    CountDownLatch started = new CountDownLatch(1);
    CountDownLatch finish = new CountDownLatch(1);
    node(
        "a",
        MAIL.job(
                (task, payload) -> {
                  if (payload.equals("first")) {
                    started.countDown();
                    finish.await();
                  }
                  done.add(payload);
                })
            .maxRunningPerGroup(3));
    admin.enqueue(keyed("first", firstGroup));
    started.await();

    assertThat(admin.enqueue(List.of(keyed("second", laterGroup), keyed("third", laterGroup))))
        .isEqualTo(1);
    letTheNodeLook();
    assertThat(done).isEmpty();
    finish.countDown();

    awaitDone(2);
    assertThat(done).containsExactly("first", "second");
  }

  @Test
  void theTaskThatStandsForADroppedOneStartsOnlyAfterItsCallerCommits() throws SQLException {
    admin.enqueue(MAIL.task("first").key("k"));
    try (Connection caller = transaction()) {
      assertThat(admin.within(caller).enqueue(MAIL.task("second").key("k")).added()).isFalse();
      node("a", recording());
      letTheNodeLook();
      assertThat(done).isEmpty();
      caller.commit();
    }
    awaitDone(1);
  }

  @Test
  void aCancelThatIsRolledBackLosesNothing() throws SQLException {
    admin.enqueue(List.of(MAIL.task("kept").key("kept"), MAIL.task("gone").key("gone")));
    assertThat(admin.cancel(MAIL, "gone")).isTrue();
    assertThat(admin.cancel(MAIL, "gone")).isFalse();
    try (Connection payment = transaction()) {
      assertThat(admin.within(payment).cancel(MAIL, "kept")).isTrue();
      assertThat(admin.within(payment).findTask(MAIL, "kept")).isEmpty();
      node("a", recording());
      letTheNodeLook();
      payment.rollback();
    }
    awaitDone(1);
    assertThat(done).containsExactly("kept");
  }

  private static QueuedTask keyed(String payload, String group) {
    QueuedTask task = MAIL.task(payload).key("k");
    return group == null ? task : task.group(group);
  }
}
