package dev.muster.demo;

import dev.muster.PostgresDistributeFeature;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import dev.muster.internal.cli.doctor.Finding;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.sweep.Sweep;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Changes every row of two databases with an update that is wrong if it runs twice. One of them
 * holds Muster's schema and the other a progress table, so both kinds of fence are at work.
 */
final class Backfill implements Scenario {
  static final String JOB = "backfill";

  private static final String SQL = "UPDATE {table} SET cents = cents + amount * 100 WHERE {range}";
  private static final String US_URL = "DEMO_US_URL";
  private static final List<Orders> TABLES =
      List.of(
          new Orders("orders_web", 60_000),
          new Orders("orders_app", 35_000),
          new Orders("orders_store", 18_000),
          new Orders("orders_phone", 7_000));
  private static final int ROWS_A_DATABASE = TABLES.stream().mapToInt(Orders::rows).sum();

  private final TestDatabase eu;
  private final TestDatabase us;

  private record Orders(String table, int rows) {}

  Backfill(Screen screen) {
    screen.say("Making two databases on PostgreSQL (source: %s).", TestPostgres.source());
    eu = fill(TestDatabase.create());
    us = fill(TestDatabase.create());
    screen.say(
        "%,d rows in %d tables must each get this exactly once:",
        2 * ROWS_A_DATABASE, 2 * TABLES.size());
    screen.say("  %s", SQL);
  }

  /** Runs in each node. */
  static Job sweep(PostgresDistributeFeature distribute) {
    Databases databases =
        Databases.of(
                Map.of("eu", distribute.dataSource(), "us", DemoPools.open(System.getenv(US_URL))))
            .withProgressTable();
    return Sweep.over(databases)
        .tables("*.orders_*")
        .batchSize(250)
        .maxRowsPerSecond(ROWS_A_DATABASE / SECONDS)
        .job(JOB, SQL)
        .build();
  }

  @Override
  public String stateUrl() {
    return eu.url();
  }

  @Override
  public String job() {
    return JOB;
  }

  @Override
  public Map<String, String> nodeEnvironment() {
    return Map.of(DemoNode.STATE_URL, stateUrl(), DemoNode.JOB, JOB, US_URL, us.url());
  }

  @Override
  public List<Finding> check() {
    List<Finding> findings = new ArrayList<>();
    TABLES.forEach(orders -> findings.add(check("eu", eu, orders)));
    TABLES.forEach(orders -> findings.add(check("us", us, orders)));
    return findings;
  }

  @Override
  public void close() {
    us.close();
    eu.close();
  }

  private static Finding check(String name, TestDatabase database, Orders orders) {
    String count = "SELECT count(*) FROM " + orders.table() + " WHERE cents ";
    long once = database.queryLong(count + "= amount * 100");
    return new Finding(
        name + "." + orders.table(),
        once == orders.rows(),
        Screen.format(
            "%,6d rows changed once, %,d missed, %,d changed again",
            once,
            database.queryLong(count + "< amount * 100"),
            database.queryLong(count + "> amount * 100")));
  }

  private static TestDatabase fill(TestDatabase database) {
    for (Orders orders : TABLES) {
      database.execute(
          """
          CREATE TABLE %1$s (id bigint PRIMARY KEY, amount numeric(8, 2) NOT NULL, cents bigint NOT NULL);
          INSERT INTO %1$s SELECT i, 1 + random() * 500, 0 FROM generate_series(1, %2$s) i;
          ANALYZE %1$s"""
              .formatted(orders.table(), orders.rows()));
    }
    return database;
  }
}
