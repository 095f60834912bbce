package dev.muster.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("ci")
class QueueKitTest {
  record Order(int id) {}

  private static final TaskQueue<Order> ORDERS = TaskQueue.of("orders", Order.class);
  private static final TaskQueue<String> MAIL = TaskQueue.of("mail", String.class);
  private static final Duration DAY = Duration.ofDays(1);

  private static TestDatabase database;
  private static DataSource pool;

  @RegisterExtension final MusterExtension muster = MusterExtension.on(() -> pool);
  private final List<String> sent = new CopyOnWriteArrayList<>();

  @BeforeAll
  static void createDatabase() {
    database = TestDatabase.create();
    pool = database.pool(12);
  }

  @AfterAll
  static void dropDatabase() {
    database.close();
  }

  @Test
  void showsWhatWasEnqueuedWithNoNode() {
    muster
        .admin()
        .enqueue(
            List.of(
                ORDERS.task(new Order(2)),
                ORDERS.task(new Order(3)).key("k"),
                ORDERS.task(new Order(1))));
    muster.admin().cancel(ORDERS, "k");

    assertThat(muster.enqueued(ORDERS)).containsExactly(new Order(2), new Order(1));
    assertThat(muster.enqueued(MAIL)).isEmpty();
    assertThatThrownBy(muster::runDue).hasMessageContaining("call start before runDue");
  }

  @Test
  void runsWhatIsDueAndWhatThatEnqueuesThenPassesTime() {
    muster.start(
        mail().build(),
        ORDERS
            .job(
                (task, order) ->
                    muster
                        .admin()
                        .within(task.transaction())
                        .enqueue(
                            List.of(
                                MAIL.task("thanks " + order.id()),
                                MAIL.task("remind " + order.id()).after(DAY.multipliedBy(3)))))
            .build());
    muster.holdQueues();
    muster.admin().enqueue(ORDERS.task(new Order(1)).key("cart"));
    muster.admin().enqueue(ORDERS.task(new Order(2)).key("cart").replacing());

    assertThat(muster.runDue()).isEmpty();
    assertThat(sent).containsExactly("thanks 2");
    muster.passTime(DAY.multipliedBy(2));
    muster.runDue();
    assertThat(sent).hasSize(1);
    muster.passTime(DAY);
    assertThat(muster.admin().findQueue("mail").orElseThrow())
        .matches(queue -> queue.paused() && queue.readyTasks() == 1);
    muster.runDue();
    assertThat(sent).containsExactly("thanks 2", "remind 2");
  }

  @Test
  void passesARetryThatHoldsAGroup() {
    AtomicBoolean down = new AtomicBoolean(true);
    muster.start(
        MAIL.job(
                (task, text) -> {
                  if (down.getAndSet(false)) {
                    throw new IllegalStateException("the server is down");
                  }
                  sent.add(text);
                })
            .retry(RetryPolicy.attempts(2).withBackoff(DAY, DAY))
            .build());
    muster.admin().enqueue(List.of(MAIL.task("1").group("g"), MAIL.task("2").group("g")));

    assertThat(muster.runDue())
        .singleElement()
        .satisfies(task -> assertThat(task.error().orElseThrow()).contains("is down"));
    assertThat(sent).isEmpty();
    muster.passTime(DAY);
    assertThat(muster.runDue()).isEmpty();
    assertThat(sent).containsExactly("1", "2");
  }

  @Test
  void passesARateLimit() {
    passesTheLimitOf(mail().rateLimit(1, DAY), MAIL::task);
  }

  @Test
  void passesAGroupsRateLimit() {
    passesTheLimitOf(mail().rateLimitPerGroup(1, DAY), text -> MAIL.task(text).group("g"));
  }

  private void passesTheLimitOf(Job.Builder job, Function<String, QueuedTask> task) {
    muster.start(job.build());
    muster.admin().enqueue(Stream.of("1", "2", "3").map(task).toList());
    muster.runDue();
    assertThat(sent).containsExactly("1");
    muster.passTime(DAY.plusMinutes(1));
    muster.runDue();
    assertThat(sent).containsExactly("1", "2");
  }

  private Job.Builder mail() {
    return MAIL.job((task, text) -> sent.add(text));
  }
}
