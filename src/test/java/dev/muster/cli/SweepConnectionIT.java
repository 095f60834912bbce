package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A whole sweep changes the rows that psql would, given the same settings. */
@Tag("ci")
class SweepConnectionIT {
  private static final String HOURS =
      """
      CREATE TABLE t (id int PRIMARY KEY, at timestamptz);
      INSERT INTO t SELECT g, timestamptz '2026-01-01Z' + g * interval '1h' FROM generate_series(1, 1000) g""";

  @Test
  void itGoesToTheServiceAndReadsDatesInItsOrderAndZone(@TempDir Path home) throws IOException {
    try (TestDatabase prod = TestDatabase.create();
        TestDatabase staging = TestDatabase.create()) {
      prod.execute(HOURS);
      staging.execute(HOURS);
      staging.execute("ALTER DATABASE " + staging.name() + " SET datestyle = 'SQL, DMY'");
      Path services = Files.writeString(home.resolve("services"), "[s]\ndbname=" + staging.name());
      Map<String, String> environment =
          Map.of(
              "MUSTER_JDBC_URL", prod.url().replace("/" + prod.name(), "/"),
              "PGSERVICEFILE", services.toString(),
              "PGSERVICE", "s",
              "PGDATABASE", prod.name(),
              "PGTZ", "Asia/Tokyo");
      String sql = "DELETE FROM {table} WHERE {range} AND at < '02/01/2026'";

      CliProcess.Ended sweep = CliProcess.run(environment, "sweep", "-t", "t", "--sql", sql);

      assertThat(sweep.exits(0).err()).contains("DateStyle is 'SQL, DMY'");
      // 2 January begins in Tokyo at 15:00 UTC.
      assertThat(staging.queryLong("SELECT min(id) FROM t")).isEqualTo(15);
      assertThat(prod.queryLong("SELECT count(*) FROM t")).isEqualTo(1000);
    }
  }
}
