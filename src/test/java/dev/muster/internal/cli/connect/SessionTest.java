package dev.muster.internal.cli.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.TimeZone;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The command line's sessions, on real servers. */
class SessionTest {
  private static final String ZONE = "current_setting('TimeZone')";
  private static final String DATE = "'02/01/2026'::date::text";

  @TempDir Path home;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      Asia/Tokyo | -c timezone=Asia/Dubai                | Asia/Tokyo
                 | -c timezone=Asia/Dubai                | Asia/Dubai
                 | -ctimezone=UTC --TimeZone=Asia/Dubai  | Asia/Dubai
                 | -c application_name=a\\ timezone=UTC  | Asia/Seoul
      default    |                                       | Asia/Seoul
      """)
  void theZoneIsPsqls(String variable, String options, String zone) throws SQLException {
    try (TestDatabase database = TestDatabase.create()) {
      database.execute("ALTER DATABASE " + database.name() + " SET timezone = 'Asia/Seoul'");

      assertThat(value(database.url(), variables("PGTZ", variable, options), ZONE)).isEqualTo(zone);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      ISO, DMY |             |                         | 2026-01-02
      SQL, DMY |             |                         | 2026-01-02
      German   |             |                         | 2026-01-02
      ISO, DMY |             | -c datestyle=ISO,MDY    | 2026-02-01
      ISO, MDY |             | -c datestyle=SQL,\\ DMY | 2026-01-02
      ISO, MDY |             | -e                      | 2026-01-02
      ISO, MDY | Postgres,DMY | -c datestyle=MDY       | 2026-01-02
      ISO, DMY | US, German  |                         | 2026-02-01
      """)
  void theDateOrderIsPsqls(String stored, String variable, String options, String date)
      throws SQLException {
    try (TestDatabase database = TestDatabase.create()) {
      database.execute("ALTER DATABASE %s SET datestyle = '%s'".formatted(database.name(), stored));

      assertThat(value(database.url(), variables("PGDATESTYLE", variable, options), DATE))
          .isEqualTo(date);
    }
  }

  @Test
  void theRoleComesBeforeTheDatabaseAndBothTogetherFirst() throws SQLException {
    try (TestDatabase database = TestDatabase.create()) {
      String role = database.createRole();
      database.execute("ALTER DATABASE " + database.name() + " SET timezone = 'Asia/Seoul'");
      database.execute("ALTER ROLE " + role + " SET timezone = 'Asia/Dubai'");
      assertThat(value(database.urlAs(role), Map.of(), ZONE)).isEqualTo("Asia/Dubai");

      database.execute(
          "ALTER ROLE %s IN DATABASE %s SET timezone = 'Asia/Tokyo'"
              .formatted(role, database.name()));
      assertThat(value(database.urlAs(role), Map.of(), ZONE)).isEqualTo("Asia/Tokyo");
    }
  }

  @Test
  void tzStillChoosesTheMachinesZoneAndDifferencesAreNoted() throws SQLException {
    try (TestDatabase database = TestDatabase.create()) {
      database.execute("ALTER DATABASE " + database.name() + " SET timezone = 'Asia/Seoul'");
      String machine = TimeZone.getDefault().getID();

      assertThat(value(database.url(), Map.of("TZ", machine), ZONE)).isEqualTo(machine);
      assertThat(value(database.url(), Map.of("TZ", machine, "PGTZ", "UTC"), ZONE))
          .isEqualTo("UTC");
      try (Session session = open(database.url(), Map.of("TZ", machine, "PGDATESTYLE", "SQL"))) {
        assertThat(session.notes())
            .satisfiesExactly(
                note -> assertThat(note).contains(machine, "Asia/Seoul"),
                note -> assertThat(note).contains("SQL", "to_char"));
      }
    }
  }

  @Test
  void aZoneThatTheServerRefusesIsNamed() {
    assertThatThrownBy(() -> open(TestPostgres.url(), Map.of("PGTZ", "Mars/Olympus")))
        .hasMessageContainingAll("Mars/Olympus", "correct the setting");
  }

  @Test
  void keepAliveSettingsConnect() throws SQLException {
    String url = JdbcUrls.withParameter(TestPostgres.url(), "keepalives_idle", "30");
    assertThat(value(url, Map.of("PGGEQO", "off"), "current_setting('geqo')")).isEqualTo("off");
  }

  @Test
  @Tag("ci")
  void theServersOwnSettingsComeLast() throws SQLException {
    try (PostgresServer server =
            TestPostgres.startPrivate(
                Map.of(
                    "timezone",
                    "Asia/Dubai",
                    "log_timezone",
                    "Asia/Seoul",
                    "datestyle",
                    "SQL, DMY"));
        TestDatabase database = server.createDatabase()) {
      String plain = database.urlAs(database.createRole());

      assertThat(value(database.url(), Map.of(), ZONE)).isEqualTo("Asia/Dubai");
      assertThat(value(database.url(), Map.of(), DATE)).isEqualTo("2026-01-02");
      assertThat(value(plain, Map.of(), DATE)).isEqualTo("2026-01-02");
      assertThat(value(plain, Map.of(), ZONE)).isEqualTo("Asia/Seoul");
      try (Session session = open(plain, Map.of())) {
        assertThat(session.notes()).singleElement().asString().contains("Asia/Seoul", "PGTZ");
      }
    }
  }

  @Test
  @Tag("ci")
  void aSilentFirstHostIsPassedOver() throws SQLException {
    try (FaultProxy silent = FaultProxy.to(TestPostgres.url());
        FaultProxy live = FaultProxy.to(TestPostgres.url())) {
      silent.drop();
      String url =
          JdbcUrls.withHosts(
              live.url(), "127.0.0.1:" + silent.port() + ",127.0.0.1:" + live.port());

      assertThat(value(url, Map.of("PGCONNECT_TIMEOUT", "2"), "1")).isEqualTo("1");
    }
  }

  @Test
  @Tag("ci")
  void theServerMustProveWhatTheSettingsAsk() throws Exception {
    try (PostgresServer server = TestPostgres.startPrivate()) {
      String url = server.url();
      String ours = certificate(server.dataDirectory(), "server");
      String other = certificate(home, "other");
      refused(url, Map.of("PGSSLROOTCERT", "system"), "SSL");
      refused(url, Map.of("PGREQUIREAUTH", "gss"), "uthentication");
      assertThat(value(url, Map.of("PGREQUIREAUTH", "!none"), "1")).isEqualTo("1");
      server.set("ssl", "on").restart();
      String encrypted = "(SELECT ssl::text FROM pg_stat_ssl WHERE pid = pg_backend_pid())";

      refused(url, Map.of("PGSSLMODE", "require", "PGSSLROOTCERT", other), "certificates");
      refused(url, Map.of("PGSSLROOTCERT", "system"), "certificates");
      assertThat(value(url, Map.of("PGSSLMODE", "require", "PGSSLROOTCERT", ours), encrypted))
          .isEqualTo("true");
      assertThat(
              value(
                  url,
                  Map.of(
                      "PGSSLROOTCERT", "system", "SSL_CERT_FILE", ours, "PGSSLCERTMODE", "disable"),
                  encrypted))
          .isEqualTo("true");
    }
  }

  /** Writes a self-signed certificate and its key, for the directory's owner. */
  private static String certificate(Path directory, String name)
      throws IOException, InterruptedException {
    Path key = directory.resolve(name + ".key");
    Path certificate = directory.resolve(name + ".crt");
    Process openssl =
        new ProcessBuilder(
                "openssl",
                "req",
                "-x509",
                "-newkey",
                "rsa:2048",
                "-nodes",
                "-subj",
                "/CN=" + name,
                "-addext",
                "subjectAltName=IP:127.0.0.1",
                "-keyout",
                key.toString(),
                "-out",
                certificate.toString())
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    assertThat(openssl.waitFor()).isZero();
    Files.setPosixFilePermissions(key, PosixFilePermissions.fromString("rw-------"));
    Files.setOwner(key, Files.getOwner(directory));
    Files.setOwner(certificate, Files.getOwner(directory));
    return certificate.toString();
  }

  private static Map<String, String> variables(String name, String value, String options) {
    return Map.of(name, value == null ? "" : value, "PGOPTIONS", options == null ? "" : options);
  }

  private void refused(String url, Map<String, String> variables, String message) {
    assertThatThrownBy(() -> open(url, variables).close())
        .isInstanceOf(DatabaseUrl.Unreachable.class)
        .hasMessageContaining(message);
  }

  private Session open(String url, Map<String, String> variables) {
    Map<String, String> environment = new HashMap<>(variables);
    environment.put("HOME", home.toString());
    return Session.open(DatabaseUrl.of("--url", url, environment), "muster", 2);
  }

  /** Asks the pool's second connection, which has only what the first decided. */
  private String value(String url, Map<String, String> variables, String expression)
      throws SQLException {
    try (Session session = open(url, variables);
        Connection unused = session.pool().getConnection();
        Connection second = session.pool().getConnection();
        Statement statement = second.createStatement();
        ResultSet rows = statement.executeQuery("SELECT " + expression)) {
      rows.next();
      return rows.getString(1);
    }
  }
}
