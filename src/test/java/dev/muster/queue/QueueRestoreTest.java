package dev.muster.queue;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A queue in a dump, restored on a server whose transaction ids are far lower. */
@Tag("ci")
class QueueRestoreTest {
  private static final TaskQueue<String> MAIL = TaskQueue.of("mail", String.class);

  @Test
  void everyTaskRunsInItsOrderAndKeysStillHold() {
    try (PostgresServer old = TestPostgres.startPrivate();
        PostgresServer young = TestPostgres.startPrivate()) {
      String dump = old.dataDirectory().resolve("queue.dump").toString();
      try (TestCluster before = new TestCluster(old.createDatabase())) {
        before
            .database()
            .execute(
                "DO $$ BEGIN FOR i IN 1..20000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$");
        before.start(
            "old",
            MAIL.job((task, text) -> task.suspendFor(Duration.ofMillis(1)))
                .rateLimit(1, Duration.ofHours(1))
                .build());
        before.admin().enqueue(MAIL.task("1").group("g"));
        await(
            "one attempt",
            () -> before.database().queryLong("SELECT count(*) FROM muster.muster_attempts") == 1);
        before
            .admin()
            .enqueue(
                List.of(
                    MAIL.task("2").group("g"),
                    MAIL.task("free"),
                    MAIL.task("keyed").key("k"),
                    MAIL.task("due").after(Duration.ofMillis(1))));
        old.run(
            "pg_dump", "-Fc", "--no-acl", "-f", dump, JdbcUrls.forLibpq(before.database().url()));
      }
      TestDatabase restored = young.createDatabase();
      young.run("pg_restore", "--no-owner", "-d", JdbcUrls.forLibpq(restored.url()), dump);

      try (TestCluster after = new TestCluster(restored)) {
        List<String> done = new CopyOnWriteArrayList<>();
        assertThat(after.admin().enqueue(MAIL.task("again").key("k")).added()).isFalse();
        after.admin().enqueue(MAIL.task("3").group("g"));
        after.start("new", MAIL.job((task, text) -> done.add(text)).build());
        restored.queryLong(
            "SELECT muster.muster_enqueue('billing', 'mail', '4', group_name => 'g')");

        await(
            "every task",
            () -> done.containsAll(List.of("1", "2", "3", "4", "free", "keyed", "due")));
        assertThat(done).hasSize(7).containsSubsequence("1", "2", "3", "4");
      }
    }
  }
}
