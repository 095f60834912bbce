package dev.muster.spring;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.fixture.TestDatabase;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.flyway.FlywayAutoConfiguration;
import org.springframework.boot.autoconfigure.flyway.FlywayConfigurationCustomizer;
import org.springframework.boot.autoconfigure.flyway.FlywayMigrationInitializer;
import org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

class GuestDefaultsTest {
  private static TestDatabase database;

  private final ApplicationContextRunner boot =
      new ApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(
                  DataSourceAutoConfiguration.class, FlywayAutoConfiguration.class))
          .withPropertyValues("spring.datasource.url=" + database.url());
  private final ApplicationContextRunner guest =
      boot.withConfiguration(AutoConfigurations.of(GuestAutoConfiguration.class));

  @BeforeAll
  static void createDatabase() {
    database = TestDatabase.create();
    database.execute("CREATE TABLE orders (id int)");
  }

  @AfterAll
  static void dropDatabase() {
    database.close();
  }

  @Test
  void flywayStaysOffForAnApplicationThatDoesNotUseIt() {
    boot.run(context -> assertThat(context).getFailure().hasMessageContaining("non-empty schema"));
    guest.run(
        context ->
            assertThat(context)
                .doesNotHaveBean(Flyway.class)
                .hasSingleBean(HikariDataSource.class));
  }

  @Test
  void mustacheViewsStayOffUnlessTheApplicationUsesThem() {
    guest.run(
        context ->
            assertThat(context.getEnvironment().getProperty("spring.mustache.enabled"))
                .isEqualTo("false"));
    guest
        .withPropertyValues("spring.mustache.suffix=.html")
        .run(
            context ->
                assertThat(context.getEnvironment().getProperty("spring.mustache.enabled"))
                    .isNull());
  }

  @Test
  void aFlywayPropertyLeavesItOn() {
    guest
        .withPropertyValues("spring.flyway.default-schema=" + database.schemaName())
        .run(context -> assertThat(context).hasSingleBean(FlywayMigrationInitializer.class));
  }

  @Test
  void soDoesABeanThatConfiguresIt() {
    guest
        .withUserConfiguration(OwnFlyway.class)
        .run(context -> assertThat(context).hasSingleBean(FlywayMigrationInitializer.class));
  }

  @Test
  void soDoesAMigrationButNotAnotherToolsFile(@TempDir Path classes) throws IOException {
    Path directory = Files.createDirectories(classes.resolve("db/migration"));
    Files.writeString(directory.resolve("changelog.xml"), "<databaseChangeLog/>");
    Files.writeString(directory.resolve("001-orders.sql"), "SELECT 1");
    try (var loader =
        new URLClassLoader(new URL[] {classes.toUri().toURL()}, getClass().getClassLoader())) {
      guest
          .withClassLoader(loader)
          .run(context -> assertThat(context).hasNotFailed().doesNotHaveBean(Flyway.class));

      Files.writeString(directory.resolve("V1__orders.sql"), "SELECT 1");
      guest
          .withClassLoader(loader)
          .run(
              context -> assertThat(context).getFailure().hasMessageContaining("non-empty schema"));
    }
  }

  @Test
  void anApplicationThatConfiguresAnotherPoolKeepsIt() {
    guest
        .withPropertyValues("spring.datasource.tomcat.max-active=5")
        .run(
            context ->
                assertThat(context).hasSingleBean(org.apache.tomcat.jdbc.pool.DataSource.class));
  }

  @Configuration(proxyBeanMethods = false)
  static class OwnFlyway {
    @Bean
    FlywayConfigurationCustomizer customizer() {
      return flyway -> flyway.defaultSchema(database.schemaName());
    }
  }
}
