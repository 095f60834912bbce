package dev.muster.internal.pool;

import static java.util.stream.Collectors.joining;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import javax.net.ssl.SSLException;
import javax.sql.DataSource;
import org.postgresql.Driver;
import org.postgresql.ds.PGSimpleDataSource;

/** Connects, and returns a pool that grows as needed. */
public final class OwnPool {
  private static final Map<String, String> DEFAULTS =
      Map.of(
          "ApplicationName", "Muster",
          "tcpKeepAlive", "true",
          // The detail of a server's error can quote a whole row.
          "logServerErrorDetail", "false");

  /** What is done to each new connection before the pool has it. */
  @FunctionalInterface
  public interface Setup {
    Setup NONE = connection -> {};

    void apply(Connection connection) throws SQLException;
  }

  private OwnPool() {}

  /**
   * Opens one.
   *
   * @param settings those beside the URL's, under the driver's names
   * @param failure makes what is thrown if no server answers, or the login or the setup fails
   */
  public static HikariDataSource open(
      String jdbcUrl,
      Map<String, String> settings,
      Setup setup,
      int size,
      BiFunction<String, Throwable, RuntimeException> failure) {
    String url = Checks.given("the JDBC URL", jdbcUrl).replace("\uFEFF", "").strip();
    Properties all = parse(url, settings);
    DEFAULTS.forEach(all::putIfAbsent);
    RedialingDataSource source = new RedialingDataSource(all, setup);
    HikariConfig config = new HikariConfig();
    config.setDataSource(source);
    config.setPoolName("Muster");
    config.setMaximumPoolSize(size);
    config.setMinimumIdle(1);
    config.setIdleTimeout(TimeUnit.MINUTES.toMillis(1));
    config.setConnectionTimeout(TimeUnit.SECONDS.toMillis(source.secondsToFindAHost()));
    // After a silent failover each idle connection is waited for this long, one after another.
    config.setValidationTimeout(TimeUnit.SECONDS.toMillis(1));
    QuietEviction eviction = new QuietEviction();
    try {
      config.setExceptionOverride(eviction);
    } catch (NoSuchMethodError e) {
      // The application pins a HikariCP before 6, which does its own evicting, only more loudly.
    }
    try {
      HikariDataSource pool = new HikariDataSource(config);
      source.redialWhile(() -> !pool.isClosed());
      eviction.watch(pool);
      return pool;
    } catch (RuntimeException e) {
      Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
      throw failure.apply(refusal(source, cause), cause);
    }
  }

  /** A source that makes a connection as that pool would, each time it is asked. */
  public static DataSource unpooled(String jdbcUrl, Map<String, String> settings, Setup setup) {
    Properties all = parse(jdbcUrl, settings);
    DEFAULTS.forEach(all::putIfAbsent);
    return new RedialingDataSource(all, setup);
  }

  private static Properties parse(String url, Map<String, String> settings) {
    if (!url.startsWith("jdbc:postgresql:")) {
      Matcher scheme = Pattern.compile("(?i)^(jdbc:)?[a-z]{1,20}:(?=//)").matcher(url);
      throw new IllegalArgumentException(
          "the JDBC URL "
              + (scheme.find() ? "starts with " + Texts.quote(scheme.group()) : "has no scheme")
              + "; write it as jdbc:postgresql://host:5432/database?user=name&password=secret");
    }
    Properties beside = new Properties();
    beside.putAll(settings);
    // Checked first, because the driver logs a URL that it cannot parse.
    boolean wellFormed =
        url.matches(
                "(?s)jdbc:postgresql:(//(((\\[[^\\]/?@]+\\]|[^:,/?@\\[]*)(:[0-9]{1,5})?),?)+/)?[^/?@]*(\\?.*)?")
            && !Pattern.compile("%(?![0-9a-fA-F]{2})").matcher(url).find();
    Properties all = wellFormed ? Driver.parseURL(url, beside) : null;
    if (all == null) {
      throw new IllegalArgumentException(
          "the JDBC URL is malformed; write it as jdbc:postgresql://host:5432/database?user=name&password=secret, with special characters in the password percent-encoded");
    }
    return all;
  }

  private static String refusal(PGSimpleDataSource source, Throwable cause) {
    String fix =
        switch (Errors.sqlState(cause)) {
          case SqlStates.INVALID_AUTHORIZATION,
              SqlStates.INVALID_PASSWORD,
              SqlStates.CONNECTION_REJECTED ->
              "check the user and password, and sslmode";
          case SqlStates.UNDEFINED_DATABASE -> "create the database, or correct its name";
          case SqlStates.INVALID_PARAMETER_VALUE, SqlStates.UNDEFINED_OBJECT ->
              "correct the setting that follows";
          default ->
              Errors.causes(cause).stream().anyMatch(SSLException.class::isInstance)
                  ? "check sslmode and the certificates"
                  : "check the host and port, and that the server is running";
        };
    String[] hosts = source.getServerNames();
    return "could not connect to database %s on %s, as user %s; %s (%s)"
        .formatted(
            Texts.quote(String.valueOf(source.getDatabaseName())),
            IntStream.range(0, hosts.length)
                .mapToObj(i -> Texts.quote(hosts[i]) + ", port " + source.getPortNumbers()[i])
                .collect(joining(", or ")),
            Texts.quote(
                Objects.requireNonNullElse(source.getUser(), System.getProperty("user.name"))),
            fix,
            Errors.summary(cause));
  }
}
