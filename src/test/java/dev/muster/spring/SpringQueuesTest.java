package dev.muster.spring;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.TriggerRequest;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import dev.muster.job.RunState;
import dev.muster.job.Task;
import dev.muster.queue.PayloadCodec;
import dev.muster.queue.TaskQueue;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;

/** {@link QueueJob} methods, and the calls that join {@code @Transactional}. */
@Tag("ci")
class SpringQueuesTest {
  record Receipt(int order, LocalDate day) {}

  private static final int CALLERS = 12;
  private static final TaskQueue<Receipt> RECEIPTS = TaskQueue.of("receipts", Receipt.class);
  private static final TaskQueue<String> REMINDERS = TaskQueue.of("reminders", String.class);
  private static final LocalDate DAY = LocalDate.of(2030, 1, 31);

  private TestDatabase database;
  private final AnnotationConfigApplicationContext context =
      new AnnotationConfigApplicationContext();

  @Configuration
  @EnableTransactionManagement
  static class Proxying {}

  static class Shop {
    private final JdbcTemplate jdbc;

    Shop(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @Transactional
    public void inTransaction(Runnable work) {
      work.run();
    }

    @QueueJob(value = "receipts", transactional = true, attempts = 2)
    public void send(Task task, Receipt receipt) {
      jdbc.update(
          "INSERT INTO notes VALUES (?)",
          receipt.order() + " " + receipt.day() + " attempt " + task.attempt());
      if (task.attempt() == 1) {
        throw new IllegalStateException("the first attempt fails");
      }
    }
  }

  static class Lists {
    final List<List<String>> seen = new CopyOnWriteArrayList<>();

    @QueueJob("lists")
    void handle(List<String> items) {
      seen.add(items);
    }
  }

  static class NoPayload {
    @QueueJob("wrong")
    void handle(Task task) {}
  }

  @BeforeEach
  void createDatabase() {
    database = TestDatabase.create();
    database.execute("CREATE TABLE notes (note text)");
  }

  @AfterEach
  void close() {
    context.close();
    database.close();
  }

  @Test
  void aTransactionalMethodGetsItsPayloadAndWritesOnce() {
    start(8, Shop.class);
    context.getBean(Admin.class).enqueue(RECEIPTS.task(new Receipt(7, DAY)));

    await("the task", () -> count("state = 'succeeded'") == 1);
    assertThat(database.queryStrings("SELECT note FROM notes"))
        .containsExactly("7 2030-01-31 attempt 2");
  }

  @Test
  void theContextsQueueBeanReadsThePayload() {
    TaskQueue<List<String>> lists =
        TaskQueue.of(
            "lists",
            new PayloadCodec<List<String>>() {
              @Override
              public String encode(List<String> items) {
                return String.join(";", items);
              }

              @Override
              public List<String> decode(String text) {
                return List.of(text.split(";"));
              }
            });
    context.registerBean("listQueue", TaskQueue.class, () -> lists);
    start(8, Lists.class);
    context.getBean(Admin.class).enqueue(lists.task(List.of("a", "b")));

    await("the task", () -> count("state = 'succeeded'") == 1);
    assertThat(context.getBean(Lists.class).seen).containsExactly(List.of("a", "b"));
  }

  @Test
  void refusesAGenericPayloadWithNoCodec() {
    assertThatThrownBy(() -> start(8, Lists.class))
        .hasStackTraceContaining("@QueueJob on")
        .hasStackTraceContaining("is generic");
  }

  @Test
  void refusesAMethodWithNoPayload() {
    assertThatThrownBy(() -> start(8, NoPayload.class))
        .hasStackTraceContaining("it must take the payload");
  }

  /**
   * The callers hold every connection of the pool, so a call that wanted another would time out.
   */
  @Test
  void twelveCallersJoinTheirTransactionsWithNoSecondConnection() throws Exception {
    TestPropertyValues.of("muster.trigger-only=true").applyTo(context);

    start(CALLERS, Shop.class);
    Admin admin = context.getBean(Admin.class);
    Shop shop = context.getBean(Shop.class);
    leadUntilNoRequestIsLeft();
    CyclicBarrier together = new CyclicBarrier(CALLERS);
    List<Long> runs = new ArrayList<>();
    List<Callable<Boolean>> callers = new ArrayList<>();
    for (int i = 0; i < CALLERS; i++) {
      int order = i;
      admin.enqueue(REMINDERS.task("pay").key("order-" + order).after(Duration.ofDays(3)));
      long run =
          admin
              .trigger(TriggerRequest.of("report").at(Instant.now().plus(Duration.ofDays(1))))
              .id();
      runs.add(run);
      callers.add(
          () -> {
            try {
              shop.inTransaction(
                  () -> {
                    meet(together);
                    admin.enqueue(RECEIPTS.task(new Receipt(order, DAY)).key("receipt-" + order));
                    assertThat(admin.cancel(REMINDERS, "order-" + order)).isTrue();
                    assertThat(admin.findTask(REMINDERS, "order-" + order)).isEmpty();
                    admin.cancel(run);
                    meet(together);
                    if (order % 2 == 1) {
                      throw new CancellationException("the payment is declined");
                    }
                  });
              return true;
            } catch (CancellationException declined) {
              return false;
            }
          });
    }
    ExecutorService threads = Executors.newFixedThreadPool(CALLERS);
    List<Future<Boolean>> committed = threads.invokeAll(callers);
    threads.shutdown();

    leadUntilNoRequestIsLeft();
    for (int order = 0; order < CALLERS; order++) {
      boolean paid = order % 2 == 0;
      assertThat(committed.get(order).get()).isEqualTo(paid);
      assertThat(admin.findTask(RECEIPTS, "receipt-" + order).isPresent()).isEqualTo(paid);
      assertThat(admin.findTask(REMINDERS, "order-" + order).isEmpty()).isEqualTo(paid);
      assertThat(admin.run(runs.get(order)).state())
          .isEqualTo(paid ? RunState.CANCELLED : RunState.WAITING);
    }
  }

  /** On a pool of its own, so that the callers' pool is theirs alone. */
  private void leadUntilNoRequestIsLeft() {
    Job report = Job.named("report").handler(task -> {}).build();
    try (var feature = TestCluster.feature(database.pool(6));
        var leader =
            TaskSchedulerManager.builder("billing", feature).threads(1).addJob(report).build()) {
      leader.start();
      await(
          "the leader to follow the requests",
          () -> database.queryLong("SELECT count(*) FROM muster.muster_requests") == 0);
    }
  }

  private static void meet(CyclicBarrier barrier) {
    try {
      barrier.await(1, TimeUnit.MINUTES);
    } catch (InterruptedException | BrokenBarrierException | TimeoutException e) {
      throw new IllegalStateException(e);
    }
  }

  private void start(int connections, Class<?> bean) {
    DataSource pool = database.pool(connections);
    TestPropertyValues.of("muster.name=billing", "muster.threads=1").applyTo(context);
    context.registerBean(DataSource.class, () -> pool);
    context.registerBean(JdbcTemplate.class, () -> new JdbcTemplate(pool));
    context.registerBean(
        PlatformTransactionManager.class, () -> new DataSourceTransactionManager(pool));
    context.register(Proxying.class, bean, MusterAutoConfiguration.class);
    context.refresh();
  }

  private long count(String condition) {
    return database.queryLong("SELECT count(*) FROM muster.muster_tasks WHERE " + condition);
  }
}
