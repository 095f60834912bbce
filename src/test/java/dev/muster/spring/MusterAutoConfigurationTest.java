package dev.muster.spring;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.zaxxer.hikari.HikariDataSource;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.MemberInfo;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.CronDialect;
import dev.muster.job.HandlerWrapper;
import dev.muster.job.Job;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import dev.muster.job.Task;
import dev.muster.metrics.MusterMetrics;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.actuate.health.Status;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.ApplicationEventMulticaster;
import org.springframework.context.event.SimpleApplicationEventMulticaster;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ClassUtils;

class MusterAutoConfigurationTest {
  private static TestDatabase database;

  private final String schema = database.schemaName();
  private final ApplicationContextRunner bare =
      new ApplicationContextRunner()
          .withClassLoader(new FilteredClassLoader("org.springframework.boot.health"))
          .withConfiguration(AutoConfigurations.of(MusterAutoConfiguration.class))
          .withBean("main", DataSource.class, () -> database.pool(6));
  private final ApplicationContextRunner runner =
      bare.withPropertyValues(
          "muster.name=billing", "muster.schema=" + schema, "muster.heartbeat=100ms");

  @BeforeAll
  static void createDatabase() {
    database = TestDatabase.create();
  }

  @AfterAll
  static void dropDatabase() {
    database.close();
  }

  @Test
  void isOffWithoutANameOrWhenDisabled() {
    bare.run(context -> assertThat(context).doesNotHaveBean(PostgresDistributeFeature.class));
    runner
        .withPropertyValues("muster.enabled=off")
        .run(context -> assertThat(context).doesNotHaveBean(PostgresDistributeFeature.class));
  }

  @Test
  void runsAnnotatedMethodsAndLeavesBeforeThePoolCloses() {
    runner
        .withBean("reports", Reports.class)
        .withPropertyValues("report.cron=0 0 3 * * 1", "muster.node-name=web-1")
        .run(
            context -> {
              Admin admin = context.getBean(Admin.class);
              assertThat(admin.findJob("weekly").orElseThrow().schedule())
                  .contains(
                      Schedule.cron("0 0 3 * * 1", ZoneId.of("Europe/Berlin"), CronDialect.SPRING));
              assertThat(admin.findJob("reports.hourly").orElseThrow().schedule())
                  .contains(Schedule.fixedRate(Duration.ofHours(1)));
              assertThat(TestCluster.result(admin.trigger("weekly")).succeeded()).isTrue();
              assertThat(context.getBean(Reports.class).nodes).containsExactly("web-1");

              context.stop();
              context.start();
              assertThat(health(context)).isEqualTo(Status.UP);
              assertThat(admin.cluster().members()).hasSize(1);
            });

    assertThat(database.queryLong("SELECT count(*) FROM " + schema + ".muster_members")).isZero();
  }

  @Test
  void leavesBeforeAnyBeanIsDestroyedEvenIfEventsAreAsynchronous() {
    var multicaster = new SimpleApplicationEventMulticaster();
    multicaster.setTaskExecutor(neverDelivered -> {});
    List<Integer> members = new ArrayList<>();

    runner
        .withBean(
            "applicationEventMulticaster", ApplicationEventMulticaster.class, () -> multicaster)
        .withBean(Witness.class)
        .run(
            context -> {
              Admin admin = context.getBean(Admin.class);
              Runnable count = () -> members.add(admin.cluster().members().size());
              count.run();
              context.getBean(Witness.class).onDestroy = count;
            });

    assertThat(members).containsExactly(1, 0);
  }

  @Test
  void aSecondSchedulerOfTheApplicationsOwnDisturbsNothing() {
    runner
        .withUserConfiguration(SecondScheduler.class)
        .run(
            context -> {
              var registry = new SimpleMeterRegistry();
              context.getBean(MusterMetrics.class).bindTo(registry);

              assertThat(registry.find("muster.leader").tag("scheduler", "billing").gauge())
                  .isNotNull();
              assertThat(
                      context
                          .getBean("musterManager", TaskSchedulerManager.class)
                          .admin()
                          .cluster()
                          .members())
                  .hasSize(1);
              assertThat(context.getBean(Admin.class).cluster().members()).isEmpty();
            });
  }

  @Test
  void appliesWrappersAndThenCustomizersOverTheProperties() {
    List<String> seen = new CopyOnWriteArrayList<>();
    HandlerWrapper wrapper =
        (task, next) -> {
          seen.add("wrapper");
          next.handle(task);
        };

    runner
        .withPropertyValues("muster.node-name=property")
        .withBean(Job.class, () -> Job.named("job").handler(task -> seen.add(task.node())).build())
        .withBean(HandlerWrapper.class, () -> wrapper)
        .withBean(ManagerCustomizer.class, () -> builder -> builder.nodeName("customized"))
        .run(context -> TestCluster.result(context.getBean(Admin.class).trigger("job")));

    assertThat(seen).containsExactly("wrapper", "customized");
  }

  @Test
  void theHealthIndicatorFollowsBootsDefault() {
    ApplicationContextRunner off =
        runner.withPropertyValues(
            "muster.trigger-only=true",
            "muster.migrate=false",
            "management.health.defaults.enabled=false");

    off.run(context -> assertThat(context).doesNotHaveBean(HealthIndicator.class));
    off.withPropertyValues("management.health.muster.enabled=true")
        .run(context -> assertThat(context).hasSingleBean(HealthIndicator.class));
  }

  @Test
  void aMethodThatWouldNotRunAsItSaysStopsTheStart() {
    assertFails(
        runner.withBean(Asynchronous.class), "Asynchronous.tick: its task would succeed before");
    assertFails(
        runner.withUserConfiguration(HiddenJob.class), "declare the bean 'hidden' with its class");
    assertFails(runner.withBean(Once.class), "Once.tick: it is transactional, but no");
    runner
        .withBean(Once.class)
        .withBean(
            DataSourceTransactionManager.class,
            () -> new DataSourceTransactionManager(database.dataSource()))
        .run(context -> assertThat(context).getFailure().hasStackTraceContaining("Once.tick"));
    runner
        .withBean(Once.class)
        .withUserConfiguration(OwnTransactions.class)
        .run(context -> assertThat(context).hasNotFailed());
  }

  @Test
  void aTriggerOnlyInstanceNeverJoins() {
    runner
        .withPropertyValues("muster.trigger-only=true")
        .withBean(Job.class, () -> Job.named("job").handler(task -> {}).build())
        .run(
            context -> {
              var manager = context.getBean(TaskSchedulerManager.class);
              assertThat(manager.trigger("job").state()).isEqualTo(RunState.WAITING);
              assertThat(manager.admin().cluster().members()).isEmpty();
              assertThat(health(context)).isEqualTo(Status.UP);

              context.getBean(HikariDataSource.class).close();
              assertThat(health(context)).isEqualTo(Status.DOWN);
            });
  }

  @Test
  void severalDataSourcesNeedAChoice() {
    ApplicationContextRunner two = runner.withBean("other", DataSource.class, database::dataSource);

    assertFails(two, "set muster.data-source");
    two.withPropertyValues("muster.data-source=other")
        .run(
            context ->
                assertThat(context.getBean(PostgresDistributeFeature.class).dataSource())
                    .isSameAs(context.getBean("other")));
  }

  @Test
  void withoutMigrationAMissingSchemaStopsTheStart() {
    assertFails(runner.withPropertyValues("muster.migrate=false"), "migrate");
    assertThat(database.queryLong("SELECT count(*) FROM pg_namespace WHERE nspname = ?", schema))
        .isZero();
  }

  @Test
  void mistakesStopTheStartAndAreNamed() {
    ApplicationContextRunner quick = runner.withPropertyValues("muster.migrate=false");

    assertFails(quick.withPropertyValues("muster.treads=4"), "muster.treads");
    assertFails(quick.withPropertyValues("muster.enabled=ture"), "muster.enabled");
    assertFails(quick.withBean(TwoSchedules.class), "TwoSchedules.tick: it has several schedules");
    assertFails(
        quick.withBean(WrongParameter.class), "WrongParameter.tick: it may take a Task or nothing");
  }

  @Test
  void worksWithoutSpringJdbcMicrometerAndTheActuator() {
    runner
        .withClassLoader(
            new FilteredClassLoader(
                "org.springframework.jdbc",
                "io.micrometer",
                "org.springframework.boot.actuate",
                "org.springframework.boot.health"))
        .withPropertyValues("muster.trigger-only=true", "muster.migrate=false")
        .run(
            context ->
                assertThat(context)
                    .hasSingleBean(Admin.class)
                    .doesNotHaveBean(MusterMetrics.class)
                    .doesNotHaveBean(TransactionBridge.class)
                    .doesNotHaveBean("musterHealthIndicator"));
  }

  @Test
  void theMetadataListsEveryPropertyWithItsTypeAndDefault() throws IOException {
    Path file = Path.of("src/main/resources/META-INF/spring-configuration-metadata.json");
    Map<String, String> described = new HashMap<>();
    for (JsonNode property : new ObjectMapper().readTree(file.toFile()).get("properties")) {
      described.put(
          property.get("name").asText(),
          property.get("type").asText() + " " + property.path("defaultValue").asText());
    }
    Map<String, String> real =
        new HashMap<>(Map.of("management.health.muster.enabled", "java.lang.Boolean true"));
    describe("muster.", MusterProperties.class, real);

    assertThat(described).isEqualTo(real);
    assertThat(Files.readString(Path.of("docs/spring-boot.md"))).contains(real.keySet());
  }

  @Test
  void eightHandlersOnASmallPoolDrawAWarning() {
    runner.run(
        context ->
            assertThat(context.getBean(Admin.class).cluster().members())
                .extracting(MemberInfo::threads)
                .containsExactly(8));
    assertThat(HandlerThreads.warning(8, 8)).get().asString().contains("maximum-pool-size by 2");
    assertThat(HandlerThreads.warning(6, 8)).isEmpty();
  }

  @Test
  void aDashboardRoleWithoutAPathIsRefused() {
    assertFails(
        runner.withPropertyValues("muster.dashboard.act-role=OPS"), "set muster.dashboard.path");
  }

  @Test
  @Tag("ci")
  void healthGivesUpOnASilentDatabaseAndRecovers() {
    try (FaultProxy proxy = FaultProxy.to(database.url())) {
      runner
          .withBean("proxied", DataSource.class, () -> TestDatabase.dataSource(proxy.url()))
          .withPropertyValues("muster.data-source=proxied", "muster.trigger-only=true")
          .run(
              context -> {
                proxy.hold();
                assertThat(
                        context.getBean(HealthIndicator.class).health().getDetails().get("error"))
                    .asString()
                    .contains("no answer within 2 seconds");
                proxy.heal();
                TestCluster.await("health", () -> health(context).equals(Status.UP));
              });
    }
  }

  private static void describe(String prefix, Class<?> type, Map<String, String> into) {
    for (var parameter : type.getDeclaredConstructors()[0].getParameters()) {
      String name =
          prefix + parameter.getName().replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT);
      DefaultValue preset = parameter.getAnnotation(DefaultValue.class);
      if (parameter.getType().isRecord()) {
        describe(name + ".", parameter.getType(), into);
      } else {
        into.put(
            name,
            ClassUtils.resolvePrimitiveIfNecessary(parameter.getType()).getName()
                + " "
                + (preset == null ? "" : preset.value()[0]));
      }
    }
  }

  private static Status health(ApplicationContext context) {
    return context.getBean(HealthIndicator.class).health().getStatus();
  }

  private static void assertFails(ApplicationContextRunner runner, String message) {
    runner.run(context -> assertThat(context).getFailure().hasStackTraceContaining(message));
  }

  static class Reports {
    final List<String> nodes = new CopyOnWriteArrayList<>();

    /** A bean with jobs may depend on the manager that runs them. */
    Reports(TaskSchedulerManager manager) {}

    @ScheduledJob(name = "weekly", cron = "${report.cron}", zone = "Europe/Berlin")
    void weekly(Task task) {
      nodes.add(task.node());
    }

    @ScheduledJob(fixedRate = "1h")
    void hourly() {}
  }

  /** It depends on the manager, so it is destroyed before the manager is. */
  static class Witness implements DisposableBean {
    Runnable onDestroy = () -> {};

    Witness(TaskSchedulerManager manager) {}

    @Override
    public void destroy() {
      onDestroy.run();
    }
  }

  @Configuration(proxyBeanMethods = false)
  static class SecondScheduler {
    @Bean
    TaskSchedulerManager exports(PostgresDistributeFeature distribute) {
      return TaskSchedulerManager.builder("exports", distribute).build();
    }

    @Bean
    Admin exportsAdmin(PostgresDistributeFeature distribute) {
      return distribute.admin("exports");
    }
  }

  @Configuration(proxyBeanMethods = false)
  static class HiddenJob {
    @Bean
    Runnable hidden(TaskSchedulerManager manager) {
      return new Runnable() {
        @Override
        @ScheduledJob
        public void run() {}
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  static class OwnTransactions {
    @Bean
    DataSourceTransactionManager transactions(DataSource pool) {
      return new DataSourceTransactionManager(pool);
    }
  }

  static class Once {
    @ScheduledJob(transactional = true)
    void tick() {}
  }

  static class Asynchronous {
    @Async
    @ScheduledJob
    void tick() {}
  }

  static class TwoSchedules {
    @ScheduledJob(cron = "0 3 * * *", fixedDelay = "5m")
    void tick() {}
  }

  static class WrongParameter {
    @ScheduledJob
    void tick(String what) {}
  }
}
