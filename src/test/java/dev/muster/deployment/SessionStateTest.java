package dev.muster.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.RunResult;
import dev.muster.job.TaskFailure;
import dev.muster.job.TaskHandler;
import dev.muster.spring.MusterAutoConfiguration;
import dev.muster.sweep.Sweep;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.transaction.PlatformTransactionManager;

/** What a handler sets on a connection holds for that handler, and reaches no one else. */
class SessionStateTest {
  private static final String STATE =
      """
      SELECT concat_ws('|', current_setting('role'), session_user, current_setting('search_path'),
        current_setting('statement_timeout'), current_setting('lock_timeout'), current_setting('app.zone', true),
        nullif(current_setting('app.tenant', true), ''), current_setting('default_transaction_isolation'),
        to_regclass('pg_temp.scratch'), (SELECT min(c) FROM pg_listening_channels() c),
        (SELECT min(locktype) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()))""";
  private static final int SIZE = PgBouncer.SERVER_CONNECTIONS;
  private static final ThreadLocal<String> TENANT = new ThreadLocal<>();

  private final TestDatabase database = TestDatabase.create();
  private final List<String> seen = new CopyOnWriteArrayList<>();
  private String role;
  private HikariDataSource pool;
  private String fresh;

  @BeforeEach
  void createTenants() throws SQLException {
    role = database.createRole();
    database.execute(
        """
        CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE notes (note text);
        CREATE TABLE a.notes (note text); CREATE TABLE b.notes (note text);
        CREATE TABLE a.t AS SELECT generate_series(1, 4) id; ALTER TABLE a.t ADD PRIMARY KEY (id);
        CREATE TABLE b.t AS SELECT generate_series(1, 6) id; ALTER TABLE b.t ADD PRIMARY KEY (id);
        CREATE FUNCTION enter(s text) RETURNS text LANGUAGE sql AS $$SELECT set_config('search_path', s, false)$$;
        GRANT USAGE ON SCHEMA a TO %1$s; GRANT ALL ON notes, a.notes TO %1$s"""
            .formatted(role));
    connect(
        database.url(),
        "SET search_path = public, \"Odd, one\"; SET statement_timeout = '77s'; SET app.zone = 'eu'");
  }

  @AfterEach
  void drop() {
    database.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"transaction", "connection", "batch"})
  void everyKindOfChangeIsUndone(String where) throws SQLException {
    List<String> changes =
        List.of(
            "/* tenant */ set\n search_path to a",
            "SET ROLE " + role,
            "SET SESSION AUTHORIZATION " + role,
            "SET statement_timeout = 0; SET lock_timeout = '9s'",
            "SELECT set_config('app.tenant', 'a', false), set_config('app.zone', 'us', false)",
            "SELECT enter('a')",
            "SELECT set_config('lock' || '_timeout', '9s', false); SET ROLE " + role,
            "SELECT set_config(lower('ROLE'), '" + role + "', true)",
            "DO $$BEGIN SET app.tenant = 'a'; END$$",
            "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE",
            "SET search_path = a; SET LOCAL search_path = b",
            "CREATE TEMP TABLE scratch (); LISTEN news; SELECT pg_advisory_lock(1)");
    List<Job> jobs = new ArrayList<>();
    for (String sql : changes) {
      String name = "job" + jobs.size();
      jobs.add(
          where.equals("batch")
              ? Sweep.over(Databases.of("db", pool))
                  .tables("*.a.t")
                  .job(name, batch -> execute(batch.connection(), sql))
                  .retry(RetryPolicy.NONE)
                  .build()
              : job(
                  name,
                  task ->
                      execute(
                          where.equals("connection") ? task.connection() : task.transaction(),
                          sql)));
    }
    run(jobs.toArray(Job[]::new));
  }

  @Test
  void setSchemaGivesBackTheWholePath() throws SQLException {
    run(
        job("plain", task -> task.connection().setSchema("a")),
        job("transaction", task -> task.transaction().setSchema("a")));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "&preferQueryMode=simple",
        "&prepareThreshold=-1&defaultRowFetchSize=1",
        "&autosave=always&cleanupSavepoints=true"
      })
  void aSessionSettingOutlastsACheckpointAndALocalOneDoesNot(String settings) throws SQLException {
    connect(database.url() + settings, null);
    run(job("job", acrossCheckpoints()));
    assertCarried();
  }

  @Test
  @Tag("ci")
  void throughPgBouncer() throws Exception {
    try (PgBouncer pooler = new PgBouncer(database)) {
      connect(pooler.url(), null);
      run(job("job", acrossCheckpoints()));
      assertCarried();
      runInSpring(
          pool,
          job(
              "spring",
              task -> {
                task.transaction().setSchema("b");
                task.checkpoint("1");
                new JdbcTemplate(pool).update("INSERT INTO notes VALUES ('spring')");
              }));
      assertThat(database.queryStrings("TABLE b.notes")).containsExactly("spring");
      pool.close();
    }
  }

  @Test
  void underSpringAlsoWhatJdbcTemplateSets() throws SQLException {
    var jdbc = new JdbcTemplate(pool);
    runInSpring(
        pool,
        job("job", acrossCheckpoints()),
        Sweep.over(Databases.of("db", pool))
            .tables("*.a.t")
            .job("sweep", batch -> jdbc.execute("SET ROLE " + role))
            .retry(RetryPolicy.NONE)
            .build(),
        job(
            "template",
            task -> {
              task.transaction();
              jdbc.execute("SET search_path = b");
              jdbc.execute("SET LOCAL ROLE " + role);
              task.checkpoint("1");
              jdbc.update("INSERT INTO notes VALUES ('template')");
            }));
    assertCarried();
    assertThat(database.queryStrings("TABLE b.notes")).containsExactly("template");
  }

  @ParameterizedTest
  @ValueSource(strings = {"SET LOCAL ROLE ", "SET ROLE "})
  void theFenceIsWrittenAsThePoolsRoleAndDeferredTriggersRunAsTheHandlers(String command)
      throws SQLException {
    try (TestDatabase own = TestDatabase.create()) {
      database.execute(
          """
          CREATE FUNCTION sign() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO a.notes VALUES (current_user); RETURN NULL; END$$;
          CREATE CONSTRAINT TRIGGER sign AFTER INSERT ON notes INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION sign()""");
      String sql = command + role + "; INSERT INTO notes VALUES ('x')";
      run(job("own", task -> execute(task.transaction(), sql)));
      runOn(
          own.pool(SIZE),
          Sweep.over(Databases.of("db", pool).withProgressTable())
              .tables("*.a.t")
              .job("remote", batch -> execute(batch.connection(), sql))
              .build());
    }
    assertThat(database.queryStrings("TABLE a.notes")).containsExactly(role, role);
  }

  @ParameterizedTest
  @ValueSource(strings = {"&preferQueryMode=simple", "&prepareThreshold=-1&defaultRowFetchSize=1"})
  void aBatchWritesThroughItsParentUnderALocalRole(String settings) throws SQLException {
    database.execute(
        """
        CREATE TABLE a.p (id int PRIMARY KEY, who text DEFAULT '') PARTITION BY RANGE (id);
        CREATE TABLE a.p1 PARTITION OF a.p FOR VALUES FROM (1) TO (4);
        CREATE TABLE b.p2 PARTITION OF a.p FOR VALUES FROM (4) TO (9);
        INSERT INTO a.p SELECT generate_series(1, 8); GRANT ALL ON a.p TO %s;
        CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NULL; END$$;
        CREATE TRIGGER each AFTER UPDATE ON a.p EXECUTE FUNCTION nothing()"""
            .formatted(role));
    connect(database.url() + settings, null);
    Job sweep =
        Sweep.over(Databases.of("db", pool).withProgressTable())
            .tables("*.a.p")
            .batchSize(2)
            .job(
                "sweep",
                batch -> {
                  execute(batch.connection(), "SET LOCAL ROLE " + role);
                  batch.execute("UPDATE {table} SET who = who || current_user WHERE {range}");
                })
            .retry(RetryPolicy.NONE)
            .build();
    run(sweep);
    try (TestDatabase own = TestDatabase.create()) {
      runOn(own.pool(SIZE, config -> config.setJdbcUrl(own.url() + settings)), sweep);
    }
    assertThat(database.queryStrings("SELECT who FROM a.p")).hasSize(8).containsOnly(role + role);
  }

  @Test
  void aJobsWrapperChoosesTheTenantBeforeABatchBegins() throws SQLException {
    connect(database.url(), null);
    DataSource perTenant =
        new DelegatingDataSource(pool) {
          @Override
          public Connection getConnection() throws SQLException {
            Connection connection = super.getConnection();
            connection.setSchema(TENANT.get() == null ? "public" : TENANT.get());
            return connection;
          }
        };
    var jdbc = new JdbcTemplate(perTenant);
    Job sweep =
        Sweep.over(Databases.of("db", perTenant))
            .tables("*.*.t")
            .batchSize(2)
            .job("sweep", batch -> jdbc.update("INSERT INTO notes VALUES ('swept')"))
            .addWrapper(
                (task, next) -> {
                  TENANT.set(task.schema().orElseThrow());
                  try {
                    next.handle(task);
                  } finally {
                    TENANT.remove();
                  }
                })
            .build();
    try (var context = spring(perTenant, sweep)) {
      assertSucceeds(context.getBean(TaskSchedulerManager.class), sweep);
    }
    assertThat(database.rows("TABLE public.notes")).isEmpty();
    assertThat(database.rows("TABLE a.notes")).hasSize(2);
    assertThat(database.rows("TABLE b.notes")).hasSize(3);
  }

  @Test
  void aJobsWrapperThatSkipsTheHandlerFailsTheTask() {
    Job job = Job.named("job").handler(task -> {}).addWrapper((task, next) -> {}).build();
    try (var distribute = TestCluster.feature(pool);
        var node = TaskSchedulerManager.builder("s", distribute).addJob(job).build()) {
      distribute.migrate();
      node.start();
      assertThat(TestCluster.result(node.trigger("job")).failures())
          .singleElement()
          .asString()
          .contains("without calling next.handle");
    }
  }

  private TaskHandler acrossCheckpoints() {
    return task -> {
      Connection transaction = task.transaction();
      execute(transaction, "SET app.tenant = 'a'; SET search_path = a; SET LOCAL ROLE " + role);
      for (int i = 0; i < 3; i++) {
        transaction.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        execute(transaction, "INSERT INTO notes VALUES (current_setting('app.tenant'))");
        seen.add(query(transaction, "SHOW role"));
        task.checkpoint("step " + i);
      }
    };
  }

  private void assertCarried() {
    assertThat(database.queryStrings("TABLE a.notes")).containsExactly("a", "a", "a");
    assertThat(seen).containsExactly(role, "none", "none");
  }

  private void connect(String url, String initSql) throws SQLException {
    if (pool != null) {
      pool.close();
    }
    pool =
        database.pool(
            SIZE + 2,
            config -> {
              config.setJdbcUrl(url);
              config.setConnectionInitSql(initSql);
            });
    try (Connection connection = pool.getConnection()) {
      fresh = query(connection, STATE);
    }
  }

  private static Job job(String name, TaskHandler handler) {
    return Job.named(name).retry(RetryPolicy.NONE).handler(handler).build();
  }

  private void run(Job... jobs) throws SQLException {
    runOn(pool, jobs);
  }

  private void runOn(DataSource home, Job... jobs) throws SQLException {
    try (var distribute = TestCluster.feature(home)) {
      distribute.migrate();
      var builder = TaskSchedulerManager.builder("s", distribute);
      List.of(jobs).forEach(builder::addJob);
      try (var node = builder.build()) {
        node.start();
        assertSucceeds(node, jobs);
      }
    }
    assertFresh(pool.getJdbcUrl().startsWith(database.url()) ? SIZE + 2 : SIZE);
  }

  private void runInSpring(DataSource source, Job... jobs) throws SQLException {
    try (var context = spring(source, jobs)) {
      assertSucceeds(context.getBean(TaskSchedulerManager.class), jobs);
    }
    assertFresh(pool.getJdbcUrl().startsWith(database.url()) ? SIZE + 2 : SIZE);
  }

  private static AnnotationConfigApplicationContext spring(DataSource source, Job... jobs) {
    var context = new AnnotationConfigApplicationContext();
    TestPropertyValues.of("muster.name=spring", "muster.heartbeat=100ms").applyTo(context);
    context.getBeanFactory().registerSingleton("source", source);
    context.registerBean(
        PlatformTransactionManager.class, () -> new DataSourceTransactionManager(source));
    List.of(jobs).forEach(job -> context.registerBean(job.name(), Job.class, () -> job));
    context.register(MusterAutoConfiguration.class);
    context.refresh();
    return context;
  }

  private static void assertSucceeds(TaskSchedulerManager node, Job... jobs) {
    for (Job job : jobs) {
      RunResult result = TestCluster.result(node.trigger(job.name()));
      assertThat(result.failures()).as(job.name()).map(TaskFailure::error).isEmpty();
      assertThat(result.succeeded()).isTrue();
    }
  }

  /** Holds a transaction on each session, so that a pooler shows them all too. */
  private void assertFresh(int sessions) throws SQLException {
    if (sessions > 0) {
      try (Connection connection = pool.getConnection()) {
        connection.setAutoCommit(false);
        assertThat(query(connection, STATE)).isEqualTo(fresh);
        assertFresh(sessions - 1);
      }
    }
  }

  private static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  private static String query(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(sql)) {
      row.next();
      return row.getString(1);
    }
  }
}
