package dev.muster.internal.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.admin.RunInfo;
import dev.muster.fixture.TestDatabase;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RowsTest {
  private static TestDatabase database;

  private record Everything(
      long taskId,
      RunInfo.Cause cause,
      Optional<Instant> at,
      Optional<Duration> took,
      List<String> names,
      Map<String, String> parameters) {}

  private record Pair(int one, int two) {}

  @BeforeAll
  static void createDatabase() {
    database = TestDatabase.create();
  }

  @AfterAll
  static void dropDatabase() {
    database.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "&prepareThreshold=-1", "&preferQueryMode=simple"})
  void fillsEveryKindOfComponent(String options) {
    String query =
        """
        VALUES (7, 'catch_up', timestamptz '0001-01-01 00:00:00.000001Z', 1.000001, ARRAY['a', NULL], ARRAY['k', 'v']),
               (NULL, 'trigger', NULL, NULL, NULL, NULL)""";
    assertThat(
            sql(options)
                .statement(
                    "SELECT *, 1 AS spare FROM ("
                        + query
                        + ") v (task_id, cause, at, took, names, parameters)")
                .read(Rows.of(Everything.class)))
        .containsExactly(
            new Everything(
                7,
                RunInfo.Cause.CATCH_UP,
                Optional.of(Instant.parse("0001-01-01T00:00:00.000001Z")),
                Optional.of(Duration.ofNanos(1_000_001_000)),
                Arrays.asList("a", null),
                Map.of("k", "v")),
            new Everything(
                0, RunInfo.Cause.TRIGGER, Optional.empty(), Optional.empty(), List.of(), Map.of()));
  }

  @Test
  void aMapperThatIsUsedAgainFindsTheColumnsAgain() {
    SqlCall.Mapper<Pair> mapper = Rows.of(Pair.class);
    assertThat(sql("").statement("SELECT 1 AS one, 2 AS two").read(mapper))
        .containsExactly(new Pair(1, 2));
    assertThat(sql("").statement("SELECT 2 AS two, 1 AS one").read(mapper))
        .containsExactly(new Pair(1, 2));
  }

  @Test
  void aMissingColumnIsAnErrorThatHoldsNoValue() {
    SqlCall call =
        sql("").statement("SELECT 1 AS one, :payload AS spare").bind("payload", "hunter2");
    assertThatThrownBy(() -> call.read(Rows.of(Pair.class)))
        .hasMessageContaining("two")
        .hasMessageNotContaining("hunter2");
  }

  private static Sql sql(String options) {
    return new Sql(TestDatabase.dataSource(database.url() + options), "public");
  }
}
