package dev.muster.spring;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.convert.DurationUnit;

/** Described for IDEs in {@code spring-configuration-metadata.json}. */
@ConfigurationProperties(prefix = "muster", ignoreUnknownFields = false)
record MusterProperties(
    String name,
    @DefaultValue("true") boolean enabled,
    @Nullable String dataSource,
    @DefaultValue("muster") String schema,
    @DefaultValue("true") boolean migrate,
    @DefaultValue("false") boolean triggerOnly,
    @Nullable String nodeName,
    @DefaultValue("8") Integer threads,
    @DefaultValue("1s") @DurationUnit(ChronoUnit.SECONDS) Duration heartbeat,
    @DefaultValue("10s") @DurationUnit(ChronoUnit.SECONDS) Duration lease,
    @DefaultValue("20s") @DurationUnit(ChronoUnit.SECONDS) Duration gracePeriod,
    @DefaultValue("14d") @DurationUnit(ChronoUnit.DAYS) Duration retention,
    @DefaultValue("5") int keptRuns,
    @Nullable String alertWebhook,
    @DefaultValue Mount dashboard) {

  /** Where the dashboard is, and for whom. */
  record Mount(
      @Nullable String path,
      @Nullable String viewRole,
      @Nullable String actRole,
      @DefaultValue("false") boolean viewersAct) {}
}
