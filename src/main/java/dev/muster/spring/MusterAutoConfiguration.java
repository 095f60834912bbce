package dev.muster.spring;

import dev.muster.Alerts;
import dev.muster.FeatureBuilder;
import dev.muster.ManagerBuilder;
import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.alert.AlertWebhook;
import dev.muster.event.ClusterListener;
import dev.muster.event.TaskTracer;
import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.wiring.NodeRecipe;
import dev.muster.job.HandlerWrapper;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.metrics.MusterMetrics;
import dev.muster.metrics.MusterTracing;
import io.micrometer.observation.ObservationRegistry;
import java.util.Optional;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.NoSuchBeanDefinitionException;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.transaction.PlatformTransactionManager;

/**
 * Gives the application a {@link PostgresDistributeFeature}, a {@link TaskSchedulerManager} and an
 * {@link Admin}, and runs its {@link Job} beans and {@link ScheduledJob} methods.
 */
@AutoConfiguration
@ConditionalOnProperty("muster.name")
@Conditional(MusterAutoConfiguration.Enabled.class)
@EnableConfigurationProperties(MusterProperties.class)
@Import(DashboardConfiguration.class)
public final class MusterAutoConfiguration {
  MusterAutoConfiguration() {}

  @Bean
  @ConditionalOnMissingBean
  @DependsOnDatabaseInitialization
  PostgresDistributeFeature musterDistribute(
      MusterProperties properties, BeanFactory beans, ObjectProvider<TaskTracer> tracer) {
    FeatureBuilder builder =
        PostgresDistributeFeature.builder(dataSource(properties.dataSource(), beans))
            .schema(properties.schema())
            .heartbeat(properties.heartbeat())
            .lease(properties.lease());
    tracer.ifAvailable(builder::tracer);
    PostgresDistributeFeature distribute = builder.build();
    if (properties.migrate()) {
      distribute.migrate();
    }
    return distribute;
  }

  @Bean
  @ConditionalOnMissingBean
  Admin musterAdmin(MusterProperties properties, PostgresDistributeFeature distribute) {
    return distribute.admin(properties.name());
  }

  @Bean
  AnnotatedJobs musterAnnotatedJobs(ConfigurableListableBeanFactory beans) {
    return new AnnotatedJobs(beans);
  }

  @Bean
  NodeRecipe musterRecipe(
      MusterProperties properties,
      PostgresDistributeFeature distribute,
      AnnotatedJobs annotated,
      ObjectProvider<Job> jobs,
      ObjectProvider<HandlerWrapper> wrappers,
      ObjectProvider<ClusterListener> listeners,
      ObjectProvider<ManagerCustomizer> customizers) {
    return new NodeRecipe(
        distribute.dataSource(),
        properties.schema(),
        properties.name(),
        !properties.triggerOnly(),
        builder -> {
          jobs.orderedStream().forEach(builder::addJob);
          annotated.addTo(builder);
          wrappers.orderedStream().forEach(builder::addWrapper);
          listeners.orderedStream().forEach(builder::addListener);
          customizers.orderedStream().forEach(customizer -> customizer.customize(builder));
          return builder;
        });
  }

  @Bean
  TaskSchedulerManager musterManager(
      MusterProperties properties,
      PostgresDistributeFeature distribute,
      NodeRecipe recipe,
      ObjectProvider<Alerts> alerts) {
    ManagerBuilder builder =
        TaskSchedulerManager.builder(properties.name(), distribute)
            .threads(properties.threads())
            .gracePeriod(properties.gracePeriod())
            .retention(properties.retention(), properties.keptRuns());
    if (recipe.joins()) {
      HandlerThreads.warnIfTooMany(properties.threads(), distribute.dataSource());
    }
    Optional.ofNullable(properties.nodeName())
        .filter(name -> !name.isBlank())
        .ifPresent(builder::nodeName);
    // Not in the recipe, so that a test's crashes call nobody.
    Optional<Alerts> posted =
        Optional.ofNullable(properties.alertWebhook())
            .filter(url -> !url.isBlank())
            .map(url -> Alerts.to(AlertWebhook.to(url)));
    if (posted.isPresent() && alerts.getIfAvailable() != null) {
      throw new IllegalArgumentException(
          "muster.alert-webhook is set, and there is an Alerts bean too; keep one");
    }
    posted.or(() -> Optional.ofNullable(alerts.getIfAvailable())).ifPresent(builder::alerts);
    return recipe.settings().apply(builder).build();
  }

  @Bean
  ManagerLifecycle musterLifecycle(
      MusterProperties properties,
      @Qualifier("musterManager") TaskSchedulerManager manager,
      PostgresDistributeFeature distribute,
      AnnotatedJobs annotated,
      ApplicationContext context) {
    return new ManagerLifecycle(
        manager,
        context,
        !properties.triggerOnly(),
        () -> annotated.verify(distribute.dataSource()));
  }

  private static DataSource dataSource(@Nullable String name, BeanFactory beans) {
    try {
      DataSource source =
          name == null || name.isBlank()
              ? beans.getBean(DataSource.class)
              : beans.getBean(name.strip(), DataSource.class);
      return Borrowing.pool(source);
    } catch (NoSuchBeanDefinitionException e) {
      throw new MusterException(
          "Muster needs one DataSource bean; set muster.data-source to its name, or add spring-boot-starter-jdbc and spring.datasource.url ("
              + e.getMessage()
              + ")");
    }
  }

  /** Binds the switch, so that {@code no} and {@code off} work and a typo is an error. */
  static final class Enabled implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      return Binder.get(context.getEnvironment())
          .bind("muster.enabled", Boolean.class)
          .orElseGet(() -> true);
    }
  }

  /** The rule of Boot's {@code ConditionalOnEnabledHealthIndicator}, which Boot 4 moved. */
  static final class HealthEnabled implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      Binder binder = Binder.get(context.getEnvironment());
      return binder
          .bind("management.health.muster.enabled", Boolean.class)
          .orElseGet(
              () ->
                  binder
                      .bind("management.health.defaults.enabled", Boolean.class)
                      .orElseGet(() -> true));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = Jdbc.MARKER)
  static final class Jdbc {
    static final String MARKER = "org.springframework.jdbc.datasource.DataSourceUtils";

    @Bean
    TransactionBridge musterTransactions(ObjectProvider<PlatformTransactionManager> managers) {
      return new TransactionBridge(managers);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "io.micrometer.core.instrument.MeterRegistry")
  @ConditionalOnProperty(name = "management.metrics.enable.muster", matchIfMissing = true)
  static final class Metrics {
    @Bean
    @ConditionalOnMissingBean
    MusterMetrics musterMetrics(MusterProperties properties, PostgresDistributeFeature distribute) {
      return MusterMetrics.of(distribute.admin(properties.name()));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "io.micrometer.tracing.Tracer")
  static final class Tracing {
    @Bean
    @ConditionalOnMissingBean
    TaskTracer musterTracer(ObjectProvider<ObservationRegistry> registry) {
      return MusterTracing.of(registry.getIfAvailable(() -> ObservationRegistry.NOOP));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
  @Conditional(HealthEnabled.class)
  static final class Boot3Health {
    @Bean
    @ConditionalOnMissingBean(name = "musterHealthIndicator")
    org.springframework.boot.actuate.health.HealthIndicator musterHealthIndicator(
        ManagerLifecycle node) {
      return () -> {
        NodeHealth health = node.health();
        return org.springframework.boot.actuate.health.Health.status(health.status())
            .withDetails(health.details())
            .build();
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
  @Conditional(HealthEnabled.class)
  static final class Boot4Health {
    @Bean
    @ConditionalOnMissingBean(name = "musterHealthIndicator")
    org.springframework.boot.health.contributor.HealthIndicator musterHealthIndicator(
        ManagerLifecycle node) {
      return () -> {
        NodeHealth health = node.health();
        return org.springframework.boot.health.contributor.Health.status(health.status())
            .withDetails(health.details())
            .build();
      };
    }
  }
}
