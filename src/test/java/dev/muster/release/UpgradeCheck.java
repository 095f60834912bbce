package dev.muster.release;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.admin.Admin;
import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import dev.muster.sweep.Sweep;
import java.io.IOException;
import java.time.ZoneId;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Finishes the runs that the baseline left open. {@code .ci/compatibility} builds it and runs this.
 */
class UpgradeCheck {
  @Test
  void finishesRunsThatTheBaselineLeftHalfDone() throws IOException {
    TestDatabase database = TestDatabase.create();
    database.execute(
        """
        CREATE TABLE done (task text);
        CREATE TABLE orders (id int PRIMARY KEY, cents int);
        INSERT INTO orders SELECT generate_series(1, 100), 0""");
    try (ChildJvm node = Release.OLD.program("OldNode", database.url())) {
      assertThat(node.awaitExit()).as("%s", node.lines()).isZero();
    }
    assertThat(database.queryStrings("SELECT task FROM done")).containsExactlyInAnyOrder("a", "b");
    assertThat(database.queryLong("SELECT sum(cents) FROM orders")).isBetween(1L, 99L);

    try (var cluster = new TestCluster(database)) {
      Admin admin = cluster.admin();
      assertThat(admin.findJob("letters").orElseThrow().schedule())
          .contains(Schedule.cron("0 3 29 2 *", ZoneId.of("Europe/Berlin")));
      cluster.start(
          "new",
          Job.named("letters")
              .handler(
                  task -> {
                    String done =
                        task.lastCheckpoint()
                            .map(saved -> task.name() + " from " + saved)
                            .orElse(task.name());
                    task.transaction()
                        .createStatement()
                        .execute("INSERT INTO done VALUES ('" + done + "')");
                  })
              .build(),
          Sweep.over(Databases.of("shop", cluster.distribute().dataSource()))
              .tables("orders")
              .job("backfill", "UPDATE {table} SET cents = cents + 1 WHERE {range}")
              .build());

      for (String job : List.of("letters", "backfill")) {
        assertThat(admin.findJob(job).orElseThrow().recentRuns())
            .singleElement()
            .satisfies(
                run ->
                    assertThat(TestCluster.result(admin.run(run.id())).succeeded())
                        .as(job)
                        .isTrue());
      }
      assertThat(database.queryStrings("SELECT task FROM done"))
          .containsExactlyInAnyOrder("a", "b", "b from half", "c");
      assertThat(database.queryStrings("SELECT DISTINCT cents FROM orders")).containsExactly("1");
      assertThat(cluster.distribute().getData("upgrade", "note")).contains("kept");
    }
  }
}
