package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.INCREMENT;
import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.succeeded;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.PostgresServer;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.RunResult;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What only PostgreSQL 17 or 18 can do to a sweep. */
@Tag("ci")
class NewestPostgresSweepTest {
  private static PostgresServer server;
  private static SweepRig rig;

  @BeforeAll
  static void startServer() {
    server = PostgresServer.create(Path.of(System.getenv("MUSTER_PG_NEWEST_BIN")), Map.of());

    rig = new SweepRig(server.createDatabase());
  }

  @AfterEach
  void stopNodes() {
    rig.stopNodes();
  }

  @AfterAll
  static void stopServer() {
    rig.close();
    server.close();
  }

  @Test
  void aNotNullThatWasNeverValidatedMakesAKeyOnlyIfThereAreNoNulls() {
    rig.database.execute(
        """
        CREATE TABLE loose (id int UNIQUE, n int DEFAULT 0);
        INSERT INTO loose SELECT nullif(i, 7) FROM generate_series(1, 30) i;
        ALTER TABLE loose ADD NOT NULL id NOT VALID""");
    Job.Builder job = rig.sweep("loose").job("job", INCREMENT);
    RunResult failed = rig.run(1, job);
    assertThat(error(failed)).contains("no key to sweep by");
    assertThat(rig.counts("loose")).isEqualTo("0=30");

    rig.database.execute("UPDATE loose SET id = 7 WHERE id IS NULL");
    succeeded(rig.retry(failed));
    assertThat(rig.counts("loose")).isEqualTo("1=30");
  }

  @Test
  void theTransactionTimeoutHalvesABatch() {
    String table = rig.table(20);
    Databases databases =
        Databases.of(
            "db",
            rig.database.pool(
                2, pool -> pool.setConnectionInitSql("SET transaction_timeout = '1s'")));
    List<Integer> sizes = new CopyOnWriteArrayList<>();
    succeeded(
        rig.run(
            1,
            Sweep.over(databases)
                .tables(table)
                .batchSize(10)
                .statementTimeout(Duration.ofMinutes(1))
                .job(
                    "job",
                    batch -> {
                      sizes.add(batch.size());
                      batch.execute(INCREMENT);
                      if (batch.size() > 5) {
                        batch.execute("SELECT pg_sleep(60) FROM {table} WHERE {range}");
                      }
                    })
                .retry(RetryPolicy.NONE)));
    assertThat(sizes).startsWith(10, 5, 5);
    assertThat(rig.counts(table)).isEqualTo("1=20");
  }
}
