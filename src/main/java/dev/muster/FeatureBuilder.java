package dev.muster;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.event.TaskTracer;
import dev.muster.internal.admin.Traces;
import dev.muster.internal.pool.OwnPool;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Collects a {@link PostgresDistributeFeature}'s settings. */
public final class FeatureBuilder {
  private static final Pattern SCHEMA = Pattern.compile("[\\p{L}\\p{N}_-]+");
  private static final int MAX_SCHEMA_BYTES = 63;
  private static final int OWN_POOL_SIZE = 32;

  private final @Nullable DataSource dataSource;
  private final @Nullable String jdbcUrl;
  private String schema = "muster";
  private Traces traces = Traces.NONE;
  private Duration heartbeat = Duration.ofSeconds(1);
  private Duration lease = Duration.ofSeconds(10);

  FeatureBuilder(@Nullable DataSource dataSource, @Nullable String jdbcUrl) {
    this.dataSource = dataSource;
    this.jdbcUrl = jdbcUrl;
  }

  /**
   * The schema that holds Muster's tables, exactly as PostgreSQL stores its name. The default is
   * {@code muster}.
   */
  public FeatureBuilder schema(String schema) {
    String name = Checks.name("schema", schema);
    if (!SCHEMA.matcher(name).matches()
        || name.getBytes(StandardCharsets.UTF_8).length > MAX_SCHEMA_BYTES
        || name.startsWith("pg_")) {
      throw new IllegalArgumentException(
          "schema %s is not usable; use up to %s bytes of letters, digits, _ and -, not starting with pg_"
              .formatted(Texts.quote(name), MAX_SCHEMA_BYTES));
    }
    this.schema = name;
    return this;
  }

  /**
   * How often a node renews its lease. A killed node is noticed in about three. The default is a
   * second.
   */
  public FeatureBuilder heartbeat(Duration heartbeat) {
    this.heartbeat = Checks.atLeast("heartbeat", heartbeat, Duration.ofMillis(10));
    return this;
  }

  /**
   * How long a silent node stays a member. At least three heartbeats; the default is ten seconds.
   */
  public FeatureBuilder lease(Duration lease) {
    this.lease = Checks.atLeast("lease", lease, Duration.ofMillis(1));
    return this;
  }

  /** Traces the triggers and the attempts of every manager and {@code Admin} on this feature. */
  public FeatureBuilder tracer(TaskTracer tracer) {
    traces = new Traces(Checks.given("tracer", tracer));
    return this;
  }

  /** Returns the feature. With a JDBC URL, this connects. */
  public PostgresDistributeFeature build() {
    Duration shortest = heartbeat.multipliedBy(3);
    if (lease.compareTo(shortest) < 0 || lease.compareTo(Duration.ofDays(1)) > 0) {
      throw new IllegalArgumentException(
          "lease is %s with a heartbeat of %s; use a lease from three heartbeats (%s) to a day"
              .formatted(
                  Texts.duration(lease), Texts.duration(heartbeat), Texts.duration(shortest)));
    }
    if (dataSource != null) {
      return new PostgresDistributeFeature(dataSource, null, schema, heartbeat, lease, traces);
    }
    HikariDataSource pool =
        OwnPool.open(
            Objects.requireNonNull(jdbcUrl),
            Map.of(),
            OwnPool.Setup.NONE,
            OWN_POOL_SIZE,
            MusterException::new);
    return new PostgresDistributeFeature(pool, pool, schema, heartbeat, lease, traces);
  }
}
