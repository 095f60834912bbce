package dev.muster.internal.sweep.template;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SqlTemplateTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          j ? 'a' AND j ?& x::text[]      | j ?? 'a' AND j ??& x::text[]
          a = '{table} ? '' {x}'          | a = '{table} ? '' {x}'
          a = E'\\' {x} ?' AND b = '\\'   | a = E'\\' {x} ?' AND b = '\\'
          "a{x}?" = $q$ {x} $$ ? $q$      | "a{x}?" = $q$ {x} $$ ? $q$
          a$b$ = 1 /* {x} /* ? */ ' */    | a$b$ = 1 /* {x} /* ? */ ' */
          a = 1 -- {x} or '               | a = 1 -- {x} or '
          j ?{v}                          | ~j ?? ? ~
          { TABLE }.a < {fire_time}       | t.a < CAST(? AS timestamptz)
          (a OR b) AND {range:o}          | (a OR b) AND (o.k)
          """)
  void fillsOnlyPlaceholdersInCode(String given, String expected) {
    assertThat(fill("\uFEFFDELETE FROM {table} WHERE {range} AND " + given))
        .isEqualTo("DELETE FROM t WHERE (k) AND " + expected);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "UPDATE t SET a = b OR c WHERE {range};",
        "DELETE FROM t WHERE id IN (SELECT id FROM t WHERE {range}) AND (a OR b)",
        "DELETE FROM t WHERE {range} AND (a OR id IN (SELECT id FROM t WHERE {range}))",
        "DELETE FROM t WHERE {range} AND NOT (a OR b)",
        "UPDATE t SET a = 1 WHERE {range} AND a OR {range} AND b",
        "UPDATE t SET a = 1 WHERE {range} AND CASE WHEN a OR b THEN c END RETURNING a OR b",
        "INSERT INTO u SELECT * FROM t WHERE {range} ON CONFLICT (a) DO UPDATE SET a = 1 WHERE a OR b",
        "WITH d AS (DELETE FROM t WHERE {range} RETURNING *) INSERT INTO u SELECT * FROM d WHERE a OR b"
      })
  void acceptsAnOrThatStaysInTheRange(String sql) {
    assertThat(fill(sql)).isEqualTo(sql.replace("{range}", "(k)"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          ~~                                                       | has no {range}
          DELETE FROM t                                            | has no {range}
          DELETE FROM t WHERE a = '{range}' -- {range}             | has no {range}
          DELETE FROM t WHERE {range}; COMMIT                      | has no {range}
          DELETE FROM t WHERE {range} AND a OR b                   | {range} AND (a OR b)
          DELETE FROM t WHERE a or (b AND {range})                 | {range} AND (a OR b)
          DELETE FROM t WHERE {range} AND a IS DISTINCT FROM b OR c | {range} AND (a OR b)
          DELETE FROM t WHERE id IN (SELECT id FROM t WHERE {range}) AND a OR b | {range} AND (a OR b)
          DELETE FROM t WHERE NOT ({range} AND a)                  | {range} AND (a OR b)
          DELETE FROM t WHERE (a OR {range}) AND b                 | {range} AND (a OR b)
          DELETE FROM t WHERE {range} AND a = 'x                   | unclosed ' at character 37
          DELETE FROM t WHERE {range                               | unclosed {
          DELETE FROM t WHERE {range} /* /* */                     | unclosed /*
          DELETE FROM t WHERE {range} AND a = {typo}               | '{typo}', which has no value
          """)
  void refuses(String sql, String message) {
    assertThatThrownBy(() -> fill(sql)).hasMessageContaining(message);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "-- nothing", "WHERE a", "a) OR (b", "(a", "a;", "{range}"})
  void refusesAFilterThatIsNotOneCondition(String filter) {
    assertThatThrownBy(() -> SqlTemplate.ofFilter(filter))
        .hasMessageContaining("not one condition");
  }

  private static String fill(String sql) {
    var batch =
        new SqlTemplate.Batch() {
          @Override
          public String schema() {
            return "\"s\"";
          }

          @Override
          public String table(TableUses.Role role) {
            return "t";
          }

          @Override
          public BoundSql range(int token, String qualifier) {
            return new BoundSql().add(qualifier + "k");
          }
        };
    return SqlTemplate.ofStatements(sql).fill(batch, Instant.EPOCH, Map.of("v", 1)).text();
  }
}
