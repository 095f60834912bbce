package dev.muster.queue;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.TriggerRequest;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.Run;
import dev.muster.job.RunState;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How tasks get into a queue, and what becomes of them. */
class EnqueueTest extends OnQueue {
  record Order(long id, ZonedDateTime at, Duration patience, List<String> lines) {}

  @Test
  void aRecordEnqueuedBeforeAnyNodeHasTheQueueArrivesWhole() {
    TaskQueue<Order> orders = TaskQueue.of("orders", Order.class);
    Order order =
        new Order(
            7,
            ZonedDateTime.parse("2026-03-29T03:30+02:00[Europe/Paris]"),
            Duration.ofMinutes(3),
            List.of("é".repeat(300)));
    node("other", Job.named("other").handler(task -> {}));
    admin.enqueue(List.of(orders.task(order), orders.task(order)));
    await("the queue to be known", () -> admin.findJob("orders").isPresent());

    List<Order> seen = new CopyOnWriteArrayList<>();
    node("a", orders.job((task, payload) -> seen.add(payload)));

    awaitState("succeeded", 2);
    assertThat(seen).containsExactly(order, order);
  }

  @Test
  void aPayloadThatCannotBeReadFailsAloneAndIsNotQuoted() {
    TaskQueue<String> raw = TaskQueue.of("orders", String.class);
    admin.enqueue(
        Stream.of(
                "{\"id\": \"secret\"}",
                "{\"id\": 1.5}",
                "secret",
                "null",
                "{} secret",
                "{\"id\": 2, \"new\": 1}")
            .map(raw::task)
            .toList());

    node("a", TaskQueue.of("orders", Order.class).job((task, order) -> done.add("" + order.id())));

    awaitState("failed", 5);
    awaitDone(1);
    assertThat(done).containsExactly("2");
    assertThat(database.queryStrings("SELECT error || stack_trace FROM muster_attempts"))
        .hasSize(5)
        .allSatisfy(
            error -> assertThat(error).contains("cannot be read as").doesNotContain("secret"));
  }

  @Test
  void aRolledBackTaskNeverRunsAndOneThatCommitsLateDoes() throws SQLException {
    node("a", recording());
    try (Connection late = transaction();
        Connection lost = transaction()) {
      admin
          .within(late)
          .enqueue(
              List.of(
                  MAIL.task("late"),
                  MAIL.task("late in a group").group("probe"),
                  MAIL.task("late and due").after(Duration.ofMillis(1))));
      admin.within(lost).enqueue(MAIL.task("lost"));
      letTheNodeLook();
      letTheNodeLook();
      assertThat(done).isEmpty();
      lost.rollback();
      late.commit();
    }
    awaitDone(3);
    assertThat(done).containsExactlyInAnyOrder("late", "late in a group", "late and due");
  }

  @Test
  void aCallersOpenTransactionHoldsUpNoNodeThatBringsTheQueue() throws SQLException {
    try (Connection open = transaction()) {
      admin.within(open).enqueue(MAIL.task("first").key("k").group("probe"));
      node("a", recording());
      letTheNodeLook();
      open.commit();
    }
    awaitDone(1);
  }

  @Test
  void manyTasksAreAddedAllOrNone() {
    node("a", Job.named("plain").handler(task -> {}));
    List<QueuedTask> tasks = List.of(MAIL.task("a"), TaskQueue.of("plain", String.class).task("b"));

    assertThatThrownBy(() -> admin.enqueue(tasks))
        .hasMessageStartingWith("job 'plain' is not a queue");

    assertThat(inState("waiting")).isZero();
    assertThat(admin.enqueue(many(12_000, i -> MAIL.task("" + i)))).isEqualTo(12_000);
  }

  @Test
  void aHandlerEnqueuesTogetherWithItsCompletion() {
    node(
        "a",
        MAIL.job(
                (task, payload) -> {
                  if (payload.equals("first")) {
                    admin
                        .within(task.transaction())
                        .enqueue(MAIL.task("from attempt " + task.attempt()));
                    if (task.attempt() == 1) {
                      throw new IllegalStateException("once");
                    }
                  } else {
                    done.add(payload);
                  }
                })
            .retry(AT_ONCE));

    admin.enqueue(MAIL.task("first"));

    awaitState("succeeded", 2);
    assertThat(done).containsExactly("from attempt 2");
  }

  @Test
  void aDelayedTaskWaitsAndKnowsItsTime() {
    List<Instant> times = new CopyOnWriteArrayList<>();
    node(
        "a",
        MAIL.job(
            (task, payload) -> {
              times.add(task.fireTime());
              done.add(payload + (Instant.now().isBefore(task.fireTime()) ? " too early" : ""));
            }));
    Instant soon = Instant.now().plusMillis(300).truncatedTo(ChronoUnit.MICROS);

    admin.enqueue(
        List.of(
            MAIL.task("never").after(Duration.ofDays(3)),
            MAIL.task("soon").at(soon),
            MAIL.task("keyed").key("k").at(soon)));

    awaitDone(2);
    assertThat(done).containsExactlyInAnyOrder("soon", "keyed");
    assertThat(times).containsOnly(soon);
  }

  @Test
  void aRoleWithOneGrantEnqueuesFromSqlAndCanReadNothing() throws SQLException {
    String role = database.name() + "_producer";
    node(
        "a",
        MAIL.job(
            (task, payload) ->
                done.add(payload + task.key().orElse("") + task.group().orElse(""))));
    try (Connection connection = transaction();
        Statement sql = connection.createStatement()) {
      sql.execute(
          "CREATE ROLE %1$s; GRANT USAGE ON SCHEMA muster TO %1$s; SET ROLE %1$s; SAVEPOINT s"
              .formatted(role));
      assertThatThrownBy(() -> sql.execute("SELECT muster.muster_enqueue('billing', 'mail', 'x')"))
          .hasMessageContaining("permission denied for function");
      sql.execute(
          "ROLLBACK TO s; RESET ROLE; GRANT EXECUTE ON FUNCTION muster.muster_enqueue TO %1$s; SET ROLE %1$s; SET search_path = ''"
              .formatted(role));
      sql.execute(
          "SELECT muster.muster_enqueue('billing', 'mail', 'a'), muster.muster_enqueue('billing', 'mail', 'b', key => 'k', group_name => 'g', run_at => now() + '1 day')");
      sql.execute(
          "SELECT muster.muster_enqueue('billing', 'mail', 'c', key => 'k', replace_within => '1 hour'); SAVEPOINT s");
      assertThatThrownBy(() -> sql.execute("SELECT FROM muster.muster_tasks"))
          .hasMessageContaining("permission denied");
      sql.execute("ROLLBACK TO s; RESET ROLE; DROP OWNED BY %1$s; DROP ROLE %1$s".formatted(role));
      connection.commit();
    }
    awaitDone(2);
    assertThat(done).containsExactlyInAnyOrder("a", "ckg");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      'billing', 'mail ', 'x'                          | no space around them
      'billing', NULL, 'x'                             | the queue NULL
      'billing', 'mail', NULL                          | the payload is null
      'billing', 'mail', repeat('x', 1048577)          | the limit is 1048576
      'billing', 'mail', 'x', key => ' '               | the key has 1 characters
      'billing', 'mail', 'x', group_name => chr(1)     | no control character
      'billing', 'mail', 'x', run_at => 'infinity'     | the year 9999
      'billing', 'mail', 'x', replace_within => '1 s'  | needs a key
      """)
  void sqlRefusesBadInput(String arguments, String message) {
    assertThatThrownBy(() -> database.execute("SELECT muster_enqueue(" + arguments + ")"))
        .hasStackTraceContaining(message);
  }

  @Test
  void failedTasksStayToBeRetriedOrDiscardedAndFinishedOnesArePruned() {
    AtomicBoolean mended = new AtomicBoolean();
    node(
        "a",
        MAIL.job(
                (task, payload) -> {
                  task.checkpoint("half");
                  if (!mended.get()) {
                    throw new DoNotRetryException("down");
                  }
                  done.add(payload);
                })
            .keepFinished(Duration.ofSeconds(1)));
    List<Long> ids =
        Stream.of("a", "b", "c", "d")
            .map(payload -> admin.enqueue(MAIL.task(payload)).taskId())
            .toList();
    awaitState("failed", 4);
    mended.set(true);

    assertThat(admin.discardFailed("mail", List.of(ids.get(0), -1L))).isEqualTo(1);
    assertThat(admin.retryFailed("mail", List.of(ids.get(0), ids.get(1)))).isEqualTo(1);
    await("pruning", () -> database.queryLong("SELECT count(*) FROM muster_tasks") == 2);

    assertThat(
            database.queryLong(
                "SELECT count(*) FROM (SELECT FROM muster_attempts UNION ALL SELECT FROM muster_checkpoints) t"))
        .isEqualTo(4);
    assertThat(admin.retryFailed("mail")).isEqualTo(2);
    awaitDone(3);
    assertThat(done).containsExactlyInAnyOrder("b", "c", "d");
  }

  @Test
  void aPausedQueueRestsAndAQueueIsNeverTakenForARun() {
    TaskSchedulerManager node = node("a", recording(), Job.named("plain").handler(task -> {}));
    admin.pauseJob("mail");
    admin.enqueue(List.of(MAIL.task("a"), MAIL.task("b").group("g")));
    assertThat(result(admin.trigger("plain")).succeeded()).isTrue();
    assertThat(done).isEmpty();
    long run = admin.findQueue("mail").orElseThrow().runId();

    assertThatThrownBy(() -> admin.trigger("mail")).hasMessageContaining("is a queue; enqueue");
    assertThatThrownBy(() -> node.run("mail")).hasMessageContaining("is a queue");
    assertThatThrownBy(() -> admin.cancel(run)).hasMessageContaining("never ends");
    assertThatThrownBy(() -> admin.removeJob("mail")).hasMessageContaining("2 task(s)");
    assertThatThrownBy(() -> admin.overrideSchedule("mail", EVERY_SECOND))
        .hasMessageContaining("no schedule of its own");
    assertThatThrownBy(() -> node("b", Job.named("mail").handler(task -> {})))
        .hasMessageContaining("has the name of a queue");
    assertThatThrownBy(() -> node("c", TaskQueue.of("plain", String.class).job((task, text) -> {})))
        .hasMessageContaining("is not a queue");

    admin.resumeJob("mail");
    awaitDone(2);
  }

  @Test
  void aSettingThatCannotApplyIsRefused() {
    assertThatThrownBy(() -> recording().schedule(EVERY_SECOND).build())
        .hasMessageContaining("cannot have a schedule");
    assertThatThrownBy(() -> recording().deadline(Duration.ofHours(1)).build())
        .hasMessageContaining("taskTimeout");
    assertThatThrownBy(() -> recording().onFinish((task, result) -> {}).build())
        .hasMessageContaining("onFinish");
    assertThatThrownBy(() -> recording().maxRunningPerDatabase(1).build())
        .hasMessageContaining("maxRunningPerGroup");
    assertThatThrownBy(() -> recording().maxRunningPerGroup(2).holdGroupOnFailure().build())
        .hasMessageContaining("no order");
    assertThatThrownBy(() -> Job.named("j").handler(task -> {}).maxRunningPerGroup(2).build())
        .hasMessageContaining("not a queue");
    assertThatThrownBy(() -> admin.enqueue(MAIL.task("a").replacing()))
        .hasMessageContaining("has no key");
  }

  @Test
  void theCancelOfARunIsPartOfTheCallersTransaction() throws SQLException {
    node("a", Job.named("plain").handler(task -> {}));
    Run reminder =
        admin.trigger(TriggerRequest.of("plain").at(Instant.now().plus(Duration.ofDays(1))));
    try (Connection payment = transaction()) {
      Admin mine = admin.within(payment);
      mine.cancel(reminder.id());
      assertThat(result(admin.trigger("plain")).succeeded()).isTrue();
      payment.rollback();
      assertThat(reminder.state()).isEqualTo(RunState.WAITING);

      assertThatThrownBy(() -> mine.pauseJob("plain"))
          .hasMessageContaining("cannot join a transaction");
      mine.cancel(reminder.id());
      payment.commit();
      payment.setAutoCommit(true);
      assertThatThrownBy(() -> admin.within(payment)).hasMessageContaining("auto-commit");
    }
    assertThat(result(reminder).state()).isEqualTo(RunState.CANCELLED);
  }
}
