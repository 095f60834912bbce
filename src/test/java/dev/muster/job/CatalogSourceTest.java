package dev.muster.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.fixture.TestDatabase;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CatalogSourceTest {
  private static TestDatabase eu;
  private static TestDatabase us;
  private static Databases databases;

  @BeforeAll
  static void createTables() {
    eu = TestDatabase.create();
    us = TestDatabase.create();
    eu.execute(
        """
        CREATE TABLE orders_a AS SELECT generate_series(1, 10) id;
        CREATE TABLE orders_b AS SELECT generate_series(1, 5000) id;
        CREATE TABLE ordersxc (); CREATE VIEW orders_view AS SELECT 1;
        CREATE TABLE "Order Lines" (); CREATE TABLE "odd.one" (); CREATE TABLE "say ""hi""?" ();
        CREATE TABLE "Заказы" (); CREATE TABLE "st*r" (); CREATE TABLE star ();
        CREATE SCHEMA odd; CREATE TABLE odd.one (); CREATE TABLE odd.muster_roll ();
        CREATE TABLE odd.muster_progress ();
        CREATE SCHEMA own; CREATE TABLE own.muster_version (); CREATE TABLE own.muster_tasks ();
        CREATE TABLE events (id int) PARTITION BY RANGE (id);
        CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (0) TO (10) PARTITION BY RANGE (id);
        CREATE TABLE odd.first PARTITION OF events_old DEFAULT;
        CREATE TABLE events_new PARTITION OF events DEFAULT;
        """);
    us.execute(
        """
        CREATE TABLE orders_a AS SELECT generate_series(1, 1000) id;
        CREATE TABLE muster_version (); CREATE TABLE muster_runs ();
        """);
    databases =
        Databases.of(Map.of("eu", eu.pool(2), "US", us.pool(2, c -> c.setAutoCommit(false))));
  }

  @AfterAll
  static void dropDatabases() {
    eu.close();
    us.close();
  }

  @AfterEach
  void leavesNoThread() {
    assertThat(Thread.getAllStackTraces().keySet())
        .noneMatch(thread -> thread.getName().matches("muster-catalog-(US|stuck)"));
  }

  @Test
  void listsLargestFirstThoughNeverAnalyzed() throws Exception {
    assertThat(names(databases.tables("*.orders_*", "orders_a")))
        .containsExactly("eu.orders_b", "US.orders_a", "eu.orders_a");
    assertThat(names(databases.tables("orders_*").excluding("us.*", "*_b")))
        .containsExactly("eu.orders_a");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          EU . ORDERS_B        | eu.orders_b
          "Order Lines"        | eu.Order Lines
          "Order "*            | eu.Order Lines
          "odd.one"            | eu."odd.one"
          *.odd.one            | eu.odd.one
          "say ""hi""?"        | eu."say ""hi""?"
          Заказы               | eu.Заказы
          "st*r"               | eu.st*r
          """)
  void findsAndQuotesOddNames(String pattern, String name) throws Exception {
    RecordedPlan plan = RecordedPlan.of(databases.tables("\uFEFF" + pattern + "\r\n"));
    assertThat(plan.names()).containsExactly(name);
    assertThat(eu.queryLong("SELECT count(*) FROM " + plan.tasks.get(0).table().orElseThrow()))
        .isEqualTo(name.equals("eu.orders_b") ? 5000 : 0);
  }

  @Test
  void givesEachLeafOnce() throws Exception {
    assertThat(names(databases.tables("events*"))).containsExactly("eu.events_new", "eu.odd.first");
    assertThat(names(databases.tables("events").excluding("events_old")))
        .containsExactly("eu.events_new");
  }

  @Test
  void leavesOutSystemTablesAndMusters() throws Exception {
    assertThat(names(databases.tables("*.*.*")))
        .filteredOn(name -> name.matches(".*(muster|pg_|information).*"))
        .containsExactly("eu.odd.muster_roll");
  }

  @Test
  void listsSchemas() throws Exception {
    RecordedPlan plan = RecordedPlan.of(databases.schemas("*").excluding("eu.public"));
    assertThat(plan.names()).containsExactlyInAnyOrder("eu.odd", "US.public");
    assertThat(plan.tasks).map(task -> task.schema().orElseThrow()).contains("odd");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          nothing     | allowingNoMatch()
          Order Lines | did you mean eu."Order Lines"?
          one         | did you mean eu.odd.one?
          asia.one    | its first part must be a database, one of 'US, eu'
          orders_%    | the only wildcard is *
          """)
  void namesAPatternThatMatchesNothing(String pattern, String advice) throws Exception {
    CatalogSource source = databases.tables("star", pattern);
    assertThatThrownBy(() -> names(source))
        .isInstanceOf(DoNotRetryException.class)
        .hasMessageContainingAll("'" + pattern + "' matches no table", advice);
    assertThat(names(source.allowingNoMatch())).containsExactly("eu.star");
  }

  @Test
  void aFirstPartThatIsNoDatabaseIsASchema() throws Exception {
    assertThat(names(databases.tables("odd.one"))).containsExactly("eu.odd.one");
    assertThat(names(databases.tables("star", "*.odd.one").excluding("odd.*")))
        .containsExactly("eu.star");
  }

  @Test
  void waitsForNoTableLock() throws Exception {
    try (Connection other = eu.dataSource().getConnection()) {
      other.setAutoCommit(false);
      other.createStatement().execute("LOCK orders_a");
      assertThat(names(databases.tables("eu.orders_a"))).containsExactly("eu.orders_a");
    }
  }

  @Test
  void defersADatabaseThatGivesNoConnection() throws Exception {
    HikariDataSource busy = us.pool(1);
    Databases some =
        Databases.of(Map.of("eu", eu.dataSource(), "stuck", busy))
            .withPlanningTimeout(Duration.ofSeconds(2));
    CatalogSource source = some.tables("orders_a", "stuck.orders_*");
    Connection taken = busy.getConnection();
    RecordedPlan first = RecordedPlan.of(source);
    assertThat(first.names()).containsExactly("eu.orders_a");
    assertThat(first.deferred).containsExactly("stuck");
    assertThatThrownBy(
            () ->
                RecordedPlan.ofDeferred(
                    some.withPlanningTimeout(Duration.ofMillis(100)).tables("*"), "stuck"))
        .hasMessageContainingAll("database 'stuck'", "no connection within 100ms");

    taken.close();
    assertThat(RecordedPlan.ofDeferred(source, "stuck").names()).containsExactly("stuck.orders_a");
    assertThat(RecordedPlan.ofDeferred(some.tables("star"), "stuck").names()).isEmpty();
    assertThatThrownBy(() -> RecordedPlan.ofDeferred(some.tables("stuck.star"), "stuck"))
        .isInstanceOf(DoNotRetryException.class);
  }

  private static List<String> names(TaskSource source) throws Exception {
    return RecordedPlan.of(source).names();
  }
}
