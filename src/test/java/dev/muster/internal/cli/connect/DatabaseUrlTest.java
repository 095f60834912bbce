package dev.muster.internal.cli.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Only reads URLs; nothing here connects. */
class DatabaseUrlTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "postgres://me:p%40ss+w%2Frd@db/shop",
        "POSTGRESQL://me:p@ss+w%2frd@db:5432/shop?",
        " 'postgres://me:p%40ss+w%2Frd@db/shop'\r\n",
        "\uFEFF\"postgresql://db/shop?user=me&password=p@ss+w/rd\"",
        "psql 'postgresql+psycopg2://me:p%40ss+w%2Frd@db/shop'",
        "export DATABASE_URL=\"postgres://me:p%40ss+w%2Frd@db/shop\"",
        "jdbc:postgresql://db/shop?user=me&amp;password=p%40ss%2Bw%2Frd",
        "jdbc:postgresql://me:p%40ss+w%2Frd@db/shop",
        "host=db dbname = shop user=me password='p@ss+w/rd'"
      })
  void whatPeoplePasteMeansTheSame(String text) {
    DatabaseUrl url = DatabaseUrl.of("--url", text, Map.of());

    assertThat(url.jdbcUrl()).isEqualTo("jdbc:postgresql://db:5432/shop");
    assertThat(url.properties()).containsEntry("user", "me").containsEntry("password", "p@ss+w/rd");
  }

  @Test
  void severalHostsAndLibpqSettingsReachTheDriver() {
    DatabaseUrl url =
        DatabaseUrl.of(
            "--url",
            "postgres://a:6432,[2001:db8::1]/my%20shop?target_session_attrs=read-write&sslmode=require&connect_timeout=3",
            Map.of());

    assertThat(url.jdbcUrl()).isEqualTo("jdbc:postgresql://a:6432,[2001:db8::1]:5432/my+shop");
    assertThat(url.properties())
        .containsEntry("targetServerType", "primary")
        .containsEntry("sslmode", "require")
        .containsEntry("connectTimeout", "3");
  }

  @Test
  void variablesFillInWhatTheUrlOmits() {
    Map<String, String> variables =
        Map.of("PGHOST", "other", "PGPORT", "6432", "PGUSER", "me", "PGPASSWORD", " it's ");

    assertThat(DatabaseUrl.of("--url", null, variables).jdbcUrl())
        .isEqualTo("jdbc:postgresql://other:6432/me");
    DatabaseUrl url = DatabaseUrl.of("--url", "postgres://you@db/shop", variables);
    assertThat(url.jdbcUrl()).isEqualTo("jdbc:postgresql://db:6432/shop");
    assertThat(url.properties()).containsEntry("user", "you").containsEntry("password", " it's ");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "postgres://me:hunter/2@db/shop",
        "postgres://me:12/hunter@db",
        "postgres://me:hunter?2@db/shop",
        "postgres://me:12?hunter@db/shop",
        "postgres://me:hunter%2@db/shop",
        "postgres://me:hunter@x/y@db/shop",
        "postgres://me:hunter",
        "mysql://me:hunter@db/shop",
        "postgres://me:hunter@db:99999/shop",
        "postgres://me:hunter@%2Ftmp,db/shop",
        "host=db password=my hunter",
        "hunter",
        ""
      })
  void aBadOneIsRefusedWithoutBeingRepeated(String text) {
    assertThatThrownBy(() -> DatabaseUrl.of("--url", text, Map.of()))
        .isExactlyInstanceOf(IllegalArgumentException.class)
        .hasMessageNotContaining("hunter")
        .hasNoCause();
  }

  @Test
  void passwordsAreTakenOutOfMessages() {
    assertThat(DatabaseUrl.withoutPasswords("at postgres://me:a@b c@db/shop"))
        .isEqualTo("at postgres://me:***@db/shop");
    assertThat(DatabaseUrl.withoutPasswords("at //db/shop?sslPassword=a&b"))
        .isEqualTo("at //db/shop?sslPassword=***");
    assertThat(DatabaseUrl.withoutPasswords("'postgres://me:cut-sho…' is wrong"))
        .isEqualTo("'postgres://me:***…' is wrong");
  }
}
