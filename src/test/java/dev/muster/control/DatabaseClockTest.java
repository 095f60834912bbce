package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static dev.muster.fixture.TestCluster.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestPostgres;
import dev.muster.job.Job;
import dev.muster.job.MisfirePolicy;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.Run;
import dev.muster.job.Schedule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Moves a real server's clock under live nodes. Needs libfaketime. */
@Tag("ci")
class DatabaseClockTest {
  private final List<Instant> fired = new CopyOnWriteArrayList<>();
  private final Job job =
      Job.named("job")
          .schedule(Schedule.fixedRate(Duration.ofSeconds(1)))
          .overlap(OverlapPolicy.QUEUE)
          .misfire(MisfirePolicy.catchUp(20))
          .handler(task -> fired.add(task.fireTime()))
          .build();

  @TempDir private Path home;
  private PostgresServer server;
  private TestCluster cluster;

  @BeforeEach
  void startServer() throws IOException {
    setClock("+0");
    Files.createSymbolicLink(home.resolve("initdb"), TestPostgres.binaries().resolve("initdb"));
    Path control =
        Files.writeString(
            home.resolve("pg_ctl"),
            """
            #!/bin/sh
            export LD_PRELOAD='%s' FAKETIME_TIMESTAMP_FILE='%s' FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1
            exec '%s' "$@"
            """
                .formatted(
                    SkewedClocksTest.libfaketime(),
                    home.resolve("clock"),
                    TestPostgres.binaries().resolve("pg_ctl")));
    for (Path path : List.of(home, control)) {
      Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwxr-xr-x"));
    }
    server = PostgresServer.create(home, Map.of());
    cluster = new TestCluster(server.createDatabase());
  }

  @AfterEach
  void stopServer() {
    cluster.close();
    server.close();
  }

  @Test
  void schedulesComeBackFromThirtyDaysAheadAndNothingIsPrunedEarly() throws IOException {
    TaskSchedulerManager first =
        cluster.start("a", job, Job.named("once").handler(task -> {}).build());
    Run kept = first.trigger("once");
    result(kept);
    await("a firing", () -> !fired.isEmpty());

    setClock("+30d");
    await("an early firing", () -> fired.stream().anyMatch(DatabaseClockTest::isEarly));
    // A new leader prunes at once.
    TaskSchedulerManager second =
        cluster.start("b", builder -> builder.addJob(job).retention(Duration.ofDays(14), 0));
    first.close();
    await("a new leader", second::isLeader);
    int before = fired.size();
    await("more firings", () -> fired.size() > before + 2);
    setClock("+0");

    Instant back = Instant.now();
    await("a true firing", () -> fired.stream().anyMatch(at -> at.isAfter(back) && !isEarly(at)));
    assertThat(fired).doesNotHaveDuplicates();
    assertThat(cluster.admin().findRun(kept.id())).isPresent();
    assertThat(
            cluster
                .database()
                .queryLong("SELECT count(*) FROM muster.muster_runs WHERE firing > now() + '1h'"))
        .isZero();
  }

  @Test
  void aClockThatIsWronglyBehindDoublesNoFiring() throws IOException {
    cluster.start("a", job, Job.named("probe").handler(task -> {}).build());
    await("some firings", () -> fired.size() >= 2);

    setClock("-30d");
    for (int i = 0; i < 2; i++) {
      result(cluster.admin().trigger("probe"));
    }
    setClock("+0");

    Instant back = Instant.now();
    await("a later firing", () -> fired.stream().anyMatch(back::isBefore));
    assertThat(fired).doesNotHaveDuplicates().allMatch(back.minus(Duration.ofDays(1))::isBefore);
  }

  private static boolean isEarly(Instant firing) {
    return firing.isAfter(Instant.now().plus(Duration.ofDays(1)));
  }

  private void setClock(String offset) throws IOException {
    Path next = Files.writeString(home.resolve("next"), offset + "\n");
    Files.setPosixFilePermissions(next, PosixFilePermissions.fromString("rw-r--r--"));
    Files.move(next, home.resolve("clock"), StandardCopyOption.ATOMIC_MOVE);
  }
}
