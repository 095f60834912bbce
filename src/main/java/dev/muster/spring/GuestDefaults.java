package dev.muster.spring;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.io.Resource;
import org.springframework.core.io.ResourceLoader;
import org.springframework.core.io.support.ResourcePatternUtils;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.ClassUtils;

/**
 * The properties that undo the arrival of Flyway, HikariCP and JMustache. Any other source
 * overrides them.
 */
final class GuestDefaults implements ImportBeanDefinitionRegistrar {
  private static final String BOOT3_FLYWAY = "org.springframework.boot.autoconfigure.flyway.";

  private static final List<String> FLYWAY_BEANS =
      List.of(
          "org.flywaydb.core.Flyway",
          "org.flywaydb.core.api.callback.Callback",
          "org.flywaydb.core.api.migration.JavaMigration",
          BOOT3_FLYWAY + "FlywayConfigurationCustomizer",
          BOOT3_FLYWAY + "FlywayMigrationStrategy");

  /** Migrations and callbacks by their default names. Other tools use the directory too. */
  private static final Pattern FLYWAY_FILE =
      Pattern.compile("([VB]\\d.*|R__.*|(before|after)[A-Z].*)\\.(?i:sql)|.*\\.class");

  /** Boot's other pools, each with the name of its properties under {@code spring.datasource}. */
  private static final List<Map.Entry<String, String>> POOLS =
      List.of(
          Map.entry("tomcat", "org.apache.tomcat.jdbc.pool.DataSource"),
          Map.entry("dbcp2", "org.apache.commons.dbcp2.BasicDataSource"),
          Map.entry("oracleucp", "oracle.ucp.jdbc.PoolDataSourceImpl"));

  private final ConfigurableEnvironment environment;
  private final ListableBeanFactory beans;
  private final ResourceLoader resources;

  GuestDefaults(Environment environment, BeanFactory beans, ResourceLoader resources) {
    this.environment = (ConfigurableEnvironment) environment;
    this.beans = (ListableBeanFactory) beans;
    this.resources = resources;
  }

  @Override
  public void registerBeanDefinitions(
      AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
    Map<String, Object> defaults = new HashMap<>();
    // Boot 4 starts Flyway only from a module of its own, which is taken as a sign of using it.
    if (isPresent(BOOT3_FLYWAY + "FlywayAutoConfiguration") && !usesFlyway()) {
      defaults.put("spring.flyway.enabled", "false");
    }
    if (!isSet("spring.datasource.hikari")) {
      POOLS.stream()
          .filter(pool -> isPresent(pool.getValue()) && isSet("spring.datasource." + pool.getKey()))
          .findFirst()
          .ifPresent(pool -> defaults.put("spring.datasource.type", pool.getValue()));
    }
    // Boot 4 has Mustache support only in a module of its own, too.
    if (isPresent("org.springframework.boot.autoconfigure.mustache.MustacheAutoConfiguration")
        && isPresent("com.samskivert.mustache.Mustache")
        && !isSet("spring.mustache")
        && files("templates/**/*.mustache", "spring.mustache.enabled").findAny().isEmpty()) {
      defaults.put("spring.mustache.enabled", "false");
      defaults.put("spring.mustache.check-template-location", "false");
    }
    if (!defaults.isEmpty()) {
      environment.getPropertySources().addLast(new MapPropertySource("musterDefaults", defaults));
    }
  }

  private boolean usesFlyway() {
    return isSet("spring.flyway")
        || FLYWAY_BEANS.stream().anyMatch(this::hasBean)
        || hasMigrations();
  }

  private boolean hasMigrations() {
    return files("db/migration/**/*.*", "spring.flyway.enabled")
        .anyMatch(file -> FLYWAY_FILE.matcher(String.valueOf(file.getFilename())).matches());
  }

  private Stream<Resource> files(String pattern, String property) {
    try {
      return Stream.of(
          ResourcePatternUtils.getResourcePatternResolver(resources)
              .getResources("classpath*:" + pattern));
    } catch (IOException e) {
      throw new UncheckedIOException("could not look for " + pattern + "; set " + property, e);
    }
  }

  private boolean hasBean(String type) {
    Class<?> resolved = ClassUtils.resolveClassName(type, resources.getClassLoader());
    return beans.getBeanNamesForType(resolved, true, false).length > 0;
  }

  private boolean isSet(String prefix) {
    var name = ConfigurationPropertyName.of(prefix);
    for (var source : ConfigurationPropertySources.get(environment)) {
      if (source.containsDescendantOf(name) == ConfigurationPropertyState.PRESENT) {
        return true;
      }
    }
    return false;
  }

  private boolean isPresent(String type) {
    return ClassUtils.isPresent(type, resources.getClassLoader());
  }
}
