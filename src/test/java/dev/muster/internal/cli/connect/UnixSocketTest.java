package dev.muster.internal.cli.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestPostgres;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Every connection here goes to the port of a server that the test starts. */
@Tag("ci")
class UnixSocketTest {
  @Test
  void withNoHostItTakesTheUsualSocketAndElseLocalhost() {
    try (PostgresServer server = TestPostgres.startPrivate()) {
      Map<String, String> login = DatabaseUrl.of("test", server.url(), Map.of()).properties();
      Map<String, String> variables =
          Map.of(
              "PGPORT",
              "" + server.port(),
              "PGUSER",
              login.get("user"),
              "PGPASSWORD",
              login.get("password"),
              "PGDATABASE",
              "postgres");
      assertThat(route(null, variables)).isEqualTo("tcp");

      server.set("unix_socket_directories", "/tmp," + server.dataDirectory()).restart();

      assertThat(route(null, variables)).isEqualTo("socket");
      assertThat(route("host=" + server.dataDirectory() + " sslmode=require", variables))
          .isEqualTo("socket");
      assertThat(route("postgres://%2Ftmp/postgres", variables)).isEqualTo("socket");
      Path empty = server.dataDirectory().resolve("base");
      assertThatThrownBy(() -> route("host=" + empty, variables))
          .hasMessageContaining("socket '" + empty);
      assertThatThrownBy(() -> route("requirepeer=postgres", variables))
          .hasMessageContaining("requirepeer");
      server.stop();
    }
  }

  private static String route(String url, Map<String, String> variables) {
    try (Session session = Session.open(DatabaseUrl.of("--url", url, variables), "muster", 2)) {
      return session
          .sql()
          .statement("SELECT inet_client_addr() IS NULL")
          .read(row -> row.getBoolean(1) ? "socket" : "tcp")
          .get(0);
    }
  }
}
