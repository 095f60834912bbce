package dev.muster.demo;

import dev.muster.PostgresDistributeFeature;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.internal.cli.doctor.Finding;
import dev.muster.internal.text.Texts;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.sweep.Sweep;
import dev.muster.sweep.SweepBatch;
import dev.muster.sweep.SweepPreview;
import dev.muster.sweep.SweptTable;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.postgresql.Driver;

/**
 * Counts and checksums every table of an existing database, and writes nothing to it. Muster's
 * schema and the batches' results are on a throwaway server.
 */
final class Checksums implements Scenario {
  private static final String JOB = "checksum";
  private static final String TARGET_URL = "DEMO_TARGET_URL";
  private static final String ROWS = "DEMO_ROWS";
  private static final String TALLY =
      "SELECT count(*), coalesce(sum(hashtextextended(ROW(t.*)::text, 0)), 0) FROM ";

  // A read-only sweep may repeat a batch. The repeat starts at the same key, and replaces it.
  private static final String RECORD =
      """
      INSERT INTO tallies VALUES (?, md5(?::text[]::text), ?, ?, ?)
      ON CONFLICT (swept, low_key, first) DO UPDATE SET n = excluded.n, checksum = excluded.checksum""";

  private final String url;
  private final List<SweptTable> tables;
  private final long rows;
  private final PostgresServer server;
  private final TestDatabase state;

  private record Tally(long rows, BigDecimal checksum) {
    static Tally read(ResultSet row) throws SQLException {
      return new Tally(row.getLong(1), row.getBigDecimal(2));
    }
  }

  Checksums(Screen screen, String url) {
    if (Driver.parseURL(url, null) == null) {
      throw new IllegalArgumentException(
          "-Durl must look like 'jdbc:postgresql://host:5432/database?user=name&password=secret'");
    }
    this.url = url;
    SweepPreview preview = everyTable(TestDatabase.dataSource(url)).preview();
    preview.keylessTables().forEach(table -> screen.say("Left out, as it has no key: %s", table));
    tables = preview.tables();
    if (tables.isEmpty()) {
      throw new IllegalArgumentException(
          "the database has no table with a primary key or a unique, not-null index; name another in -Durl");
    }
    rows = tables.stream().mapToLong(SweptTable::estimatedRows).sum();
    screen.say("Checksumming about %,d rows in %,d tables, read-only.", rows, tables.size());
    server = TestPostgres.startPrivate();
    state = server.createDatabase();
    state.execute(
        """
        CREATE TABLE tallies (swept text, low_key text, first boolean, n bigint, checksum numeric,
                              PRIMARY KEY (swept, low_key, first))""");
  }

  /** Runs in each node. */
  static Job sweep(PostgresDistributeFeature distribute) {
    long rows = Long.parseLong(System.getenv(ROWS));
    return everyTable(DemoPools.open(System.getenv(TARGET_URL)))
        .batchSize((int) Math.min(rows / 1_000 + 1, 5_000))
        .maxRowsPerSecond((int) Math.min(rows / SECONDS + 1, Integer.MAX_VALUE))
        .job(JOB, batch -> record(distribute.dataSource(), batch))
        .build();
  }

  @Override
  public String stateUrl() {
    return state.url();
  }

  @Override
  public String job() {
    return JOB;
  }

  @Override
  public Map<String, String> nodeEnvironment() {
    return Map.of(
        DemoNode.STATE_URL,
        stateUrl(),
        DemoNode.JOB,
        JOB,
        TARGET_URL,
        url,
        ROWS,
        Long.toString(rows));
  }

  @Override
  public List<Finding> check() {
    return tables.stream().map(this::check).toList();
  }

  @Override
  public void close() {
    server.close();
  }

  private static Sweep everyTable(DataSource target) {
    return Sweep.over(Databases.of("db", target))
        .tables("db.*.*")
        .allowingNoMatch()
        .skippingKeylessTables()
        .allowingRowSecurity()
        .readOnly();
  }

  private static void record(DataSource state, SweepBatch batch) throws SQLException {
    Tally tally = batch.query(TALLY + "{table} t WHERE {range}", Tally::read).get(0);
    try (Connection connection = state.getConnection();
        PreparedStatement insert = connection.prepareStatement(RECORD)) {
      insert.setString(1, batch.table().quoted());
      insert.setObject(2, batch.lowKey().toArray(String[]::new));
      insert.setBoolean(3, batch.includesLowKey());
      insert.setLong(4, tally.rows());
      insert.setBigDecimal(5, tally.checksum());
      insert.execute();
    }
  }

  private Finding check(SweptTable table) {
    String name = Texts.oneLine(table.name());
    Map<String, Object> sums =
        state
            .rows(
                "SELECT coalesce(sum(n), 0)::bigint AS n, coalesce(sum(checksum), 0) AS checksum FROM tallies WHERE swept = ?",
                table.table().quoted())
            .get(0);
    var swept = new Tally((Long) sums.get("n"), (BigDecimal) sums.get("checksum"));
    try (Connection connection = TestDatabase.dataSource(url).getConnection();
        Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(TALLY + "ONLY " + table.table().quoted() + " t")) {
      row.next();
      Tally actual = Tally.read(row);
      return swept.equals(actual)
          ? new Finding(name, true, Screen.format("%,11d rows, same checksum", actual.rows()))
          : new Finding(
              name,
              false,
              Screen.format(
                  "swept %,d rows of %,d, and the checksums differ; was it written to meanwhile?",
                  swept.rows(), actual.rows()));
    } catch (SQLException e) {
      return new Finding(name, false, String.valueOf(e.getMessage()));
    }
  }
}
