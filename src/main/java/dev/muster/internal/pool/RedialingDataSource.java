package dev.muster.internal.pool;

import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.postgresql.PGProperty;
import org.postgresql.ds.PGSimpleDataSource;

/**
 * The source behind Muster's own pool. While the server is away it keeps trying, four times a
 * second, because HikariCP left to itself backs off to one try in five seconds.
 *
 * <p>The driver goes on to a URL's next host only when the last has failed, and a silent one never
 * fails. So during a login, every wait for a host has a limit.
 */
final class RedialingDataSource extends PGSimpleDataSource {
  private static final long serialVersionUID = 1L;
  private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
  private static final int MAX_SECONDS = Integer.MAX_VALUE / 1000;
  private static final int SECONDS_FOR_ONLY_HOST = 10;
  private static final int SECONDS_FOR_ONE_OF_SEVERAL = 3;

  /** A host that is silent when asked for TLS is asked again without. */
  private static final int WAITS_FOR_A_HOST = 2;

  private final transient OwnPool.Setup setup;
  private final int secondsToFindAHost;
  private final int socketTimeoutMillis;
  private transient volatile BooleanSupplier wanted = () -> false;
  private volatile boolean away;

  /** Takes the settings in the form that the driver parses a URL to. */
  RedialingDataSource(Properties settings, OwnPool.Setup setup) {
    this.setup = setup;
    for (PGProperty property : PGProperty.values()) {
      if (property.isPresent(settings)) {
        setProperty(property, settings.getProperty(property.getName()));
      }
    }
    int hosts = getServerNames().length;
    int wait =
        seconds(
            settings,
            PGProperty.CONNECT_TIMEOUT,
            hosts == 1 ? SECONDS_FOR_ONLY_HOST : SECONDS_FOR_ONE_OF_SEVERAL);
    int whole = hosts == 1 ? wait : hosts * WAITS_FOR_A_HOST * wait;
    secondsToFindAHost = Math.max(SECONDS_FOR_ONLY_HOST, whole);
    socketTimeoutMillis = 1000 * seconds(settings, PGProperty.SOCKET_TIMEOUT, 0);
    setConnectTimeout(wait);
    if (wait > 0 && (hosts > 1 || PGProperty.CONNECT_TIMEOUT.isPresent(settings))) {
      setSocketTimeout(wait);
    }
    if (!PGProperty.LOGIN_TIMEOUT.isPresent(settings)) {
      super.setLoginTimeout(wait == 0 ? 0 : secondsToFindAHost);
    }
  }

  /** How long to wait for a new connection, so as to outlast silent hosts. */
  int secondsToFindAHost() {
    return secondsToFindAHost;
  }

  /** Without this, each call is one try. */
  void redialWhile(BooleanSupplier condition) {
    wanted = condition;
  }

  @Override
  public void setLoginTimeout(int seconds) {
    // HikariCP would put its own timeout in place of the URL's.
  }

  @Override
  public Connection getConnection() throws SQLException {
    while (true) {
      try {
        Connection connection = dial();
        away = false;
        return connection;
      } catch (SQLException e) {
        // An outage's first failure is thrown, for the pool to name in its timeouts.
        boolean known = away;
        away = Errors.isConnectionLoss(e);
        if (!known || !away || !wanted.getAsBoolean() || Thread.currentThread().isInterrupted()) {
          throw e;
        }
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
  }

  private Connection dial() throws SQLException {
    Connection connection = super.getConnection();
    try {
      connection.setNetworkTimeout(Runnable::run, 1000 * SECONDS_FOR_ONLY_HOST);
      setup.apply(connection);
      connection.setNetworkTimeout(Runnable::run, socketTimeoutMillis);
      return connection;
    } catch (SQLException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  private static int seconds(Properties settings, PGProperty property, int otherwise) {
    String value = settings.getProperty(property.getName(), String.valueOf(otherwise));
    if (!value.matches("-?\\d{1,9}")) {
      throw new IllegalArgumentException(
          "%s is %s; give a whole number of seconds"
              .formatted(property.getName(), Texts.quote(value)));
    }
    return Math.max(0, Math.min(Integer.parseInt(value), MAX_SECONDS));
  }
}
