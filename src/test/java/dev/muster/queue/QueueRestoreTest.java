package dev.muster.queue;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A queue in a dump, restored on a server whose transaction ids are far lower. */
@Tag("ci")
class QueueRestoreTest {
  private static final TaskQueue<String> MAIL = TaskQueue.of("mail", String.class);

  @Test
  void everyTaskRunsInItsOrderAndKeysStillHold(@TempDir Path folder) {
    String dump = folder.resolve("dump").toString();
    try (PostgresServer server = TestPostgres.startPrivate();
        TestCluster before = new TestCluster(server.createDatabase())) {
      before
          .database()
          .execute(
              "DO $$ BEGIN FOR i IN 1..20000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$");
      before
          .admin()
          .enqueue(
              List.of(
                  MAIL.task("1").group("g"),
                  MAIL.task("2").group("g"),
                  MAIL.task("free"),
                  MAIL.task("keyed").key("k"),
                  MAIL.task("due").after(Duration.ofMillis(1))));
      before.start(
          "old",
          MAIL.job((task, text) -> task.suspendFor(Duration.ofMillis(1)))
              .rateLimit(1, Duration.ofHours(1))
              .build());
      await(
          "one attempt",
          () -> before.database().queryLong("SELECT count(*) FROM muster.muster_attempts") == 1);
      server.run("pg_dump", "-Fc", "--no-owner", "--no-acl", "-f", dump, before.database().name());
    }
    try (PostgresServer server = TestPostgres.startPrivate()) {
      TestDatabase restored = server.createDatabase();
      server.run("pg_restore", "--no-owner", "-d", restored.name(), dump);
      try (TestCluster after = new TestCluster(restored)) {
        List<String> done = new CopyOnWriteArrayList<>();
        assertThat(after.admin().enqueue(MAIL.task("again").key("k")).added())
            .as("unless the keyed one had its attempt")
            .isEqualTo(
                restored.queryBoolean(
                    "SELECT bool_or(token > 0) FROM muster.muster_tasks WHERE keyed"));
        after.admin().enqueue(MAIL.task("3").group("g"));
        after.start("new", MAIL.job((task, text) -> done.add(text)).build());
        restored.queryLong(
            "SELECT muster.muster_enqueue('billing', 'mail', '4', group_name => 'g')");

        await(
            "every task",
            () -> done.containsAll(List.of("1", "2", "3", "4", "free", "keyed", "due")));
        assertThat(done).doesNotHaveDuplicates().containsSubsequence("1", "2", "3", "4");
      }
    }
  }
}
