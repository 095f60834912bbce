package dev.muster.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.admin.Admin;
import dev.muster.admin.RunQuery;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import dev.muster.job.TaskSource;
import dev.muster.testing.FakeTask;
import dev.muster.testing.MusterExtension;
import java.sql.Connection;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;
import org.springframework.transaction.PlatformTransactionManager;

/** The test kit with an application's own beans. */
@SpringJUnitConfig(SpringTestKitTest.Shop.class)
@TestPropertySource(
    properties = {
      "muster.name=shop",
      "muster.trigger-only=true",
      "muster.schema=muster_test",
      "management.health.muster.enabled=false"
    })
@DirtiesContext
class SpringTestKitTest {
  @RegisterExtension final MusterExtension muster = MusterExtension.inSpring();
  @Autowired Admin admin;
  @Autowired JdbcTemplate jdbc;
  @Autowired Job invoices;

  @BeforeEach
  void clear() {
    jdbc.execute("DELETE FROM notes");
  }

  @Test
  void aCrashDoesNotRepeatWhatJdbcTemplateWroteInTheTaskTransaction() {
    muster.start();
    muster.crashAfterHandling("eu");

    assertThat(muster.await(admin.trigger("invoices")).succeeded()).isTrue();

    assertThat(notes()).containsExactlyInAnyOrder("eu", "eu checked", "us", "us checked");
    assertThat(muster.liveNodes()).contains("node-3");
  }

  @Test
  void anAnnotatedMethodIsFiredAndCrashedInAnEmptySchema() {
    assertThat(admin.runs(RunQuery.all())).isEmpty();
    muster.start();
    muster.crashAfterHandling("remind");

    assertThat(muster.fire("remind").succeeded()).isTrue();

    assertThat(notes()).containsExactly("reminded");
  }

  @Test
  void aFakeTasksConnectionReachesJdbcTemplate() throws Exception {
    try (Connection connection = jdbc.getDataSource().getConnection()) {
      connection.setAutoCommit(false);
      FakeTask task = FakeTask.named("eu").withConnection(connection, jdbc.getDataSource());
      assertThatThrownBy(() -> invoices.handler().handle(task)).hasMessageContaining("runWith");

      task.runWith(invoices.handler());

      assertThat(notes()).as("before the commit").isEmpty();
      connection.commit();
      assertThat(notes()).containsExactlyInAnyOrder("eu", "eu checked");
    }
  }

  private List<String> notes() {
    return jdbc.queryForList("SELECT note FROM notes", String.class);
  }

  @Configuration(proxyBeanMethods = false)
  @ImportAutoConfiguration(MusterAutoConfiguration.class)
  static class Shop {
    private JdbcTemplate jdbc;

    @Bean
    TestDatabase database() {
      TestDatabase database = TestDatabase.create();
      database.execute("CREATE TABLE notes (note text)");
      return database;
    }

    @Bean
    DataSource pool(TestDatabase database) {
      return database.pool(10);
    }

    @Bean
    JdbcTemplate jdbc(DataSource pool) {
      jdbc = new JdbcTemplate(pool);
      return jdbc;
    }

    @Bean
    PlatformTransactionManager transactions(DataSource pool) {
      return new DataSourceTransactionManager(pool);
    }

    @Bean
    Job invoices(JdbcTemplate jdbc) {
      return Job.named("invoices")
          .tasks(TaskSource.of("eu", "us"))
          .handler(
              task -> {
                task.transaction();
                if (task.lastCheckpoint().isEmpty()) {
                  jdbc.update("INSERT INTO notes VALUES (?)", task.name());
                  task.checkpoint("half");
                }
                jdbc.update("INSERT INTO notes VALUES (?)", task.name() + " checked");
              })
          .build();
    }

    @ScheduledJob(name = "remind", cron = "0 3 29 2 *", transactional = true)
    void remind() {
      jdbc.update("INSERT INTO notes VALUES ('reminded')");
    }
  }
}
