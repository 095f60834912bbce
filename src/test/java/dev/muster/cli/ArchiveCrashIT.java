package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.CommonTypes;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.catalog.Queries;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/**
 * Processes are killed at random while they archive rows that the application keeps updating. The
 * properties {@code rows} and {@code kills} set the size.
 */
@Tag("ci")
class ArchiveCrashIT {
  private static final long SEED = Long.getLong("seed", 20_260_101);
  private static final int ROWS = Integer.getInteger("rows", 12_000);
  private static final int KILLS = Integer.getInteger("kills", 2);
  private static final String VALUES =
      "(SELECT id, twice, flag, small, exact, single, dbl, cash, word, padded, bytes, day, clock, stamp, at, span, ref, doc, docb, net, bits, list, grid, during, feel, two, spot, lex, markup FROM things WHERE %s)";
  private static final String OLD = "id % 50 <> 0";

  private final TestDatabase source = TestDatabase.create();
  private final TestDatabase target = TestDatabase.create();
  private final int[] versions = new int[ROWS + 1];
  private volatile boolean over;

  @AfterEach
  void dropDatabases() {
    over = true;
    source.close();
    target.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"database", "files"})
  @Timeout(value = 20, unit = TimeUnit.MINUTES)
  void eachRowEndsInOnePlaceInItsLastVersion(String to, @TempDir Path directory) throws Exception {

    source.execute(
        CommonTypes.CREATE
            + "; "
            + CommonTypes.FILL.formatted(ROWS)
            + "; CREATE INDEX ON things (at); ANALYZE things");
    target.execute(CommonTypes.CREATE.replace("GENERATED ALWAYS AS (id * 2) STORED", ""));
    String expected = CommonTypes.fingerprint(source, VALUES.formatted(OLD));
    String[] command = {
      "archive",
      "-t",
      "things",
      "--by",
      "at",
      "--where",
      OLD,
      "--threads=2",
      "--batch-size=" + Math.min(1_000, ROWS / 100),
      to.equals("files") ? "--to-dir=" + directory : "--to-url=" + target.url()
    };
    CompletableFuture<Void> application = CompletableFuture.runAsync(this::keepUpdating);

    Random random = new Random(SEED);
    for (int kill = 1; kill <= KILLS; kill++) {
      long point = (long) (ROWS * 0.9 * (kill - random.nextDouble()) / KILLS);
      try (CliProcess one = CliProcess.start(source, command);
          CliProcess other = kill % 2 == 0 ? CliProcess.start(source, command) : null) {
        (other == null ? one : other)
            .await(point + " rows gone, with seed " + SEED, () -> isPast(point));
      }
    }
    CliProcess.run(source, command).exits(0);
    over = true;
    application.join();
    load(directory);

    assertThat(CommonTypes.fingerprint(target, VALUES.formatted("true"))).isEqualTo(expected);
    assertThat(source.queryLong("SELECT count(*) FROM things WHERE " + OLD)).isZero();
    int[] found = new int[ROWS + 1];
    for (TestDatabase place : List.of(source, target)) {
      place
          .rows("SELECT id::int, version FROM things WHERE version > 0")
          .forEach(row -> found[(Integer) row.get("id")] += (Integer) row.get("version"));
    }
    assertThat(Arrays.mismatch(found, versions))
        .as("the first row in another version")
        .isEqualTo(-1);
    assertThat(target.queryLong("SELECT sum(version) FROM things")).isPositive();
    assertThat(
            source.queryLong("SELECT count(*) FROM muster.muster_attempts WHERE outcome = 'lost'"))
        .isPositive();
  }

  private boolean isPast(long rows) {
    return source.queryBoolean("SELECT to_regclass('muster.muster_reports') IS NOT NULL")
        && source.queryLong("SELECT coalesce(sum(changed), 0) FROM muster.muster_reports") > rows;
  }

  /**
   * Half of the updates go for the rows that are next in line, such as those of a batch that was
   * cut off.
   */
  private void keepUpdating() {
    Random random = new Random(SEED);
    String sql =
        "UPDATE things SET version = version + 1 WHERE id = (SELECT id FROM things WHERE id >= ? AND "
            + OLD
            + " ORDER BY id LIMIT 1) RETURNING id";
    try (Connection connection = source.dataSource().getConnection()) {
      int head = 0;
      while (!over) {
        boolean next = random.nextBoolean();
        for (int id :
            Queries.list(
                connection, sql, row -> row.getInt(1), next ? head : random.nextInt(ROWS))) {
          versions[id]++;
          head = next ? id : head;
        }
        LockSupport.parkNanos(2_000_000);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private void load(Path directory) throws IOException, SQLException {
    try (Stream<Path> all = Files.walk(directory);
        Connection connection = target.dataSource().getConnection()) {
      for (Path file : all.filter(Files::isRegularFile).toList()) {
        assertThat(file.toString()).doesNotContain(".pending");
        try (InputStream in = Files.newInputStream(file)) {
          connection
              .unwrap(PGConnection.class)
              .getCopyAPI()
              .copyIn("COPY things FROM STDIN (FORMAT csv, HEADER)", in);
        }
      }
    }
  }
}
