package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.admin.Admin;
import dev.muster.admin.TriggerRequest;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.RunResult;
import dev.muster.sweep.Sweep;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import javax.sql.DataSource;
import javax.sql.XAConnection;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.xa.PGXADataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.transaction.support.TransactionTemplate;

/** Muster ends no transaction that it did not begin, whatever its DataSource lends it. */
class CallersTransactionTest {
  private final TestDatabase database = TestDatabase.create();
  private DataSource pool;

  @BeforeEach
  void createTables() {
    database.execute(
        "CREATE TABLE notes (note text); CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)");
  }

  @AfterEach
  void drop() {
    database.close();
  }

  @ParameterizedTest
  @CsvSource({"false, true", "true, true", "true, false"})
  void nothingCommitsTheCallersWork(boolean wrapped, boolean autoCommit) {
    DataSource source = springProxy(wrapped, autoCommit);
    Job sweep =
        Sweep.over(Databases.of("db", source))
            .tables("t")
            .job("sweep", "UPDATE {table} SET n = n + 1 WHERE {range}")
            .build();
    try (var distribute = TestCluster.feature(source);
        var node = TaskSchedulerManager.builder("s", distribute).addJob(sweep).build()) {
      rolledBack(
          () -> {
            note();
            distribute.migrate();
            node.start();
            assertThat(node.admin().findJob("sweep")).isPresent();
            distribute.setData("key", "field", "kept");
            assertThat(
                    Sweep.over(Databases.of("db", source))
                        .tables("t")
                        .preview()
                        .tryBatch("DELETE FROM {table} WHERE {range}", Map.of()))
                .isPresent();
            assertThat(TestCluster.result(node.trigger("sweep")).succeeded()).isTrue();
            node.admin().trigger(TriggerRequest.of("sweep"), DataSourceUtils.getConnection(pool));
            assertThat(new JdbcTemplate(pool).queryForList("TABLE notes")).hasSize(1);
          });

      assertThat(database.rows("TABLE notes")).isEmpty();
      assertThat(distribute.getData("key", "field")).contains("kept");
      assertThat(database.queryLong("SELECT count(*) FROM muster.muster_runs")).isEqualTo(1);
    }
  }

  @Test
  void aNodeKeepsNoConnectionOfATransactionThatHasSentNothingYet() {
    try (var distribute = TestCluster.feature(springProxy(true, true));
        var node =
            TaskSchedulerManager.builder("s", distribute)
                .addJob(Job.named("job").handler(task -> {}).build())
                .build()) {
      rolledBack(
          () -> {
            distribute.migrate();
            node.start();
            note();
            assertThat(TestCluster.result(node.trigger("job")).succeeded()).isTrue();
          });
      assertThat(database.rows("TABLE notes")).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTaskInsideTheHandlersOwnTransactionGetsAnotherConnectionOrIsRefused(boolean wrapped) {
    Job job =
        Job.named("job")
            .retry(RetryPolicy.NONE)
            .handler(
                task ->
                    rolledBack(
                        () -> {
                          task.connection();
                          note();
                        }))
            .build();
    try (var distribute = TestCluster.feature(springProxy(wrapped, false));
        var node = TaskSchedulerManager.builder("s", distribute).addJob(job).build()) {
      distribute.migrate();
      node.start();
      RunResult result = TestCluster.result(node.trigger("job"));

      assertThat(database.rows("TABLE notes")).isEmpty();
      assertThat(result.toString())
          .contains(wrapped ? "give Muster the pool behind" : "1 tasks succeeded");
    }
  }

  @Test
  void aSourceWithOneConnectionIsRefusedWhileThatIsInATransaction() throws SQLException {
    try (Connection only = database.dataSource().getConnection();
        var distribute = TestCluster.feature(new SingleConnectionDataSource(only, true))) {
      only.setAutoCommit(false);
      distribute.migrate();
      only.createStatement().execute("INSERT INTO notes VALUES ('mine')");

      assertThatThrownBy(() -> distribute.admin("s").findJob("job"))
          .hasMessageContaining("give Muster the pool behind");
      assertThat(database.rows("TABLE notes")).isEmpty();
      only.commit();
      assertThat(database.rows("TABLE notes")).hasSize(1);
    }
  }

  @Test
  void aGlobalTransactionIsLeftAlone() throws Exception {
    var xa = new PGXADataSource();
    xa.setUrl(database.url());
    XAConnection enlisted = xa.getXAConnection();
    Connection callers = enlisted.getConnection();
    DataSource handles = new SingleConnectionDataSource(callers, true);
    Thread caller = Thread.currentThread();
    DataSource source =
        new DelegatingDataSource(database.dataSource()) {
          @Override
          public Connection getConnection() throws SQLException {
            return Thread.currentThread() == caller
                ? handles.getConnection()
                : super.getConnection();
          }
        };
    Xid id = new GlobalId(1, new byte[] {1}, new byte[] {1});
    try (var distribute = TestCluster.feature(source)) {
      Admin admin = distribute.admin("s");
      enlisted.getXAResource().start(id, XAResource.TMNOFLAGS);
      distribute.migrate();
      callers.createStatement().execute("INSERT INTO notes VALUES ('mine')");
      assertThat(admin.findJob("job")).isEmpty();
      assertThat(database.rows("TABLE notes")).isEmpty();
      enlisted.getXAResource().end(id, XAResource.TMSUCCESS);
      enlisted.getXAResource().commit(id, true);
      assertThat(database.rows("TABLE notes")).hasSize(1);
    } finally {
      enlisted.close();
    }
  }

  @Test
  void aPoolsOwnUncommittedInitSqlIsNotTakenForTheCallersTransaction() {
    DataSource manual =
        database.pool(
            8,
            config -> {
              config.setAutoCommit(false);
              config.setConnectionInitSql("SET work_mem = '5MB'");
            });
    Job job =
        Job.named("job")
            .handler(
                task ->
                    task.transaction()
                        .createStatement()
                        .execute("INSERT INTO notes SELECT current_setting('work_mem')"))
            .build();
    try (var distribute =
            TestCluster.feature(
                new DelegatingDataSource(new TransactionAwareDataSourceProxy(manual)));
        var node = TaskSchedulerManager.builder("s", distribute).addJob(job).build()) {
      distribute.migrate();
      node.start();
      assertThat(TestCluster.result(node.trigger("job")).succeeded()).isTrue();
      assertThat(database.queryStrings("TABLE notes")).containsExactly("5MB");
    }
  }

  private record GlobalId(int getFormatId, byte[] getGlobalTransactionId, byte[] getBranchQualifier)
      implements Xid {}

  private DataSource springProxy(boolean wrapped, boolean autoCommit) {
    pool = database.pool(10, config -> config.setAutoCommit(autoCommit));
    DataSource proxy = new TransactionAwareDataSourceProxy(pool);
    return wrapped ? new DelegatingDataSource(proxy) : proxy;
  }

  private void note() {
    new JdbcTemplate(pool).update("INSERT INTO notes VALUES ('mine')");
  }

  private void rolledBack(Runnable work) {
    new TransactionTemplate(new DataSourceTransactionManager(pool))
        .executeWithoutResult(
            status -> {
              work.run();
              status.setRollbackOnly();
            });
  }
}
