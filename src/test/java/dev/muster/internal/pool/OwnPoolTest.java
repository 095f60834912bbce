package dev.muster.internal.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.PostgresDistributeFeature;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.io.IOException;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import jdk.net.ExtendedSocketOptions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OwnPoolTest {
  @ParameterizedTest
  @Tag("ci")
  @ValueSource(strings = {"prefer", "disable"})
  void aSilentFirstHostIsPassedOver(String sslmode) {
    try (TestDatabase database = TestDatabase.create();
        FaultProxy silent = FaultProxy.to(database.url());
        FaultProxy live = FaultProxy.to(database.url())) {
      silent.drop();
      String url =
          JdbcUrls.withHosts(
              JdbcUrls.withParameter(database.url(), "sslmode", sslmode),
              "127.0.0.1:" + silent.port() + ",127.0.0.1:" + live.port());

      try (PostgresDistributeFeature feature = PostgresDistributeFeature.connect(url)) {
        feature.migrate();
        assertThat(feature.incrementData("starts", "count", 1)).isEqualTo(1);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"connectTimeout, 5, 0", "socketTimeout, 77, 77000"})
  void theLimitOnALoginDoesNotOutliveIt(String name, String value, int millis) throws SQLException {
    String url = JdbcUrls.withParameter(TestPostgres.url(), name, value);
    try (HikariDataSource pool = open(url);
        Connection connection = pool.getConnection()) {
      assertThat(connection.getNetworkTimeout()).isEqualTo(millis);
    }
  }

  @Test
  void theUrlsLoginTimeoutIsKept() throws SQLException {
    String url = JdbcUrls.withParameter(TestPostgres.url(), "loginTimeout", "45");
    try (HikariDataSource pool = open(url)) {
      assertThat(pool.getDataSource().getLoginTimeout()).isEqualTo(45);
    }
  }

  @Test
  void aTimeoutThatIsNoNumberIsNamed() {
    String url = JdbcUrls.withParameter(TestPostgres.url(), "connectTimeout", "5s");
    assertThatThrownBy(() -> open(url))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("connectTimeout", "5s");
  }

  @Test
  void keepAliveTimingsReachTheSocket() throws IOException {
    try (Socket socket = new KeepAliveSockets("31,0,4").createSocket()) {
      assertThat(socket.getOption(ExtendedSocketOptions.TCP_KEEPIDLE)).isEqualTo(31);
      assertThat(socket.getOption(ExtendedSocketOptions.TCP_KEEPCOUNT)).isEqualTo(4);
    }
  }

  private static HikariDataSource open(String url) {
    return OwnPool.open(url, Map.of(), OwnPool.Setup.NONE, 1, IllegalStateException::new);
  }
}
