package dev.muster.release;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.job.Job;
import dev.muster.queue.TaskQueue;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A node of each release works on one run. {@code .ci/compatibility} runs this. */
class SideBySideCheck {
  private static final String ROWS = "(TABLE orders_a UNION ALL TABLE orders_b) r";

  @ParameterizedTest(name = "{0} leads {1}, job {2}, progress table {3}")
  @CsvSource(
      textBlock =
          """
          OLD, NEW, steps, false
          OLD, NEW, steps, true
          OLD, NEW, sweep, false
          OLD, NEW, sweep, true
          NEW, OLD, steps, false
          NEW, OLD, steps, true
          NEW, OLD, sweep, false
          NEW, OLD, sweep, true""")
  void oneJoinsTheOthersRunAndDiesInIt(Release leads, Release joins, String job, boolean elsewhere)
      throws IOException {
    try (TestDatabase own = TestDatabase.create();
        TestDatabase other = TestDatabase.create()) {
      TestDatabase shop = elsewhere ? other : own;
      shop.execute(
          """
          CREATE TABLE orders_a (id int PRIMARY KEY, nodes text[] NOT NULL DEFAULT '{}');
          CREATE TABLE orders_b (LIKE orders_a INCLUDING ALL) PARTITION BY RANGE (id);
          CREATE TABLE part PARTITION OF orders_b FOR VALUES FROM (0) TO (50);
          INSERT INTO orders_a SELECT generate_series(0, 49);
          INSERT INTO orders_b TABLE orders_a;
          ANALYZE orders_a, orders_b""");
      try (ChildJvm leader = leads.program("SharingNode", "leader", own.url(), shop.url())) {
        leader.awaitLine("ready");
        Release.Reply triggered = leads.run(List.of("trigger", job, "--url", own.url()));
        assertThat(triggered.exit()).as(triggered.err()).isZero();
        leader.awaitLine("holding");

        // A new node migrates the schema here, under the old one's open transaction.
        try (ChildJvm joiner = joins.program("SharingNode", "joiner", own.url(), shop.url())) {
          joiner.awaitLine("holding");
          assertThat(
                  own.queryStrings("SELECT node FROM muster.muster_tasks WHERE state = 'running'"))
              .containsExactlyInAnyOrder("leader", "joiner");
          TestCluster.await(
              "the new release to lead",
              () -> leaderOf(own).equals(List.of(leads == Release.NEW ? "leader" : "joiner")));
        }
        leader.send("go");
        TestCluster.await(
            "the run's end",
            () -> own.queryBoolean("SELECT finished_at IS NOT NULL FROM muster.muster_runs"));
        assertThat(leaderOf(own)).containsExactly("leader");
      }

      assertThat(own.queryString("SELECT state FROM muster.muster_runs")).isEqualTo("succeeded");
      assertThat(
              shop.queryStrings("SELECT nodes::text || count(*) FROM " + ROWS + " GROUP BY nodes"))
          .containsExactlyInAnyOrder("{leader}80", "{joiner}20");
      assertThat(shop.queryBoolean("SELECT to_regclass('muster_progress') IS NOT NULL"))
          .isEqualTo(elsewhere);
    }
  }

  @Test
  void aQueueOutlastsAnOldLeaderAndItsCommands() throws IOException {
    TaskQueue<String> mail = TaskQueue.of("mail", String.class);
    List<String> done = new CopyOnWriteArrayList<>();
    Job job = mail.job((task, text) -> done.add(text)).build();
    try (TestCluster cluster = new TestCluster();
        ChildJvm old =
            Release.OLD.program(
                "SharingNode", "old", cluster.database().url(), cluster.database().url())) {
      TestDatabase own = cluster.database();
      old.awaitLine("ready");
      cluster.admin().enqueue(mail.task("first").group("g"));
      try (TaskSchedulerManager node = cluster.start("new", job)) {
        TestCluster.await(
            "the new node to lead and work", () -> node.isLeader() && done.size() == 1);
      }

      // The old node leads over an empty queue, whose run it would close.
      TestCluster.await("the old node to lead", () -> leaderOf(own).equals(List.of("old")));
      String run = Long.toString(QueueIds.run(TestCluster.SCHEDULER, "mail"));
      TestCluster.await(
          "its try",
          () ->
              own.queryBoolean(
                  "SELECT succeeded_tasks = 1 FROM muster.muster_runs WHERE job = 'mail'"));
      cluster
          .admin()
          .enqueue(List.of(mail.task("second").group("g"), mail.task("third").group("g")));
      Release.OLD.run(List.of("cancel", run, "--url", own.url()));
      assertThat(Release.OLD.run(List.of("status", "--url", own.url())).out()).contains("mail");

      cluster.start("new again", job);
      TestCluster.await("the rest", () -> done.size() == 3);
      assertThat(done).containsExactly("first", "second", "third");
      assertThat(own.queryString("SELECT state FROM muster.muster_runs WHERE job = 'mail'"))
          .isEqualTo("running");
    }
  }

  private static List<String> leaderOf(TestDatabase own) {
    return own.queryStrings(
        "SELECT m.name FROM muster.muster_schedulers s JOIN muster.muster_members m ON m.id = s.leader_id");
  }
}
