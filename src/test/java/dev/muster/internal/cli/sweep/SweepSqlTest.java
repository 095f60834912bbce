package dev.muster.internal.cli.sweep;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SweepSqlTest {
  private static final String GONE = "WITH d AS (DELETE FROM {table} WHERE {range} RETURNING *) ";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE FROM {table} WHERE {range} RETURNING *",
        "update {table} set n = 1 where {range} returning 1, id -- to a file",
        "DELETE FROM {table} t WHERE {range} RETURNING row_to_json(t); SELECT f() WHERE {range}",
        "INSERT INTO u SELECT * FROM {table} WHERE {range} RETURNING u.id",
        GONE + "SELECT * FROM d",
        GONE + "TABLE d",
        GONE + "SELECT jsonb_agg(d) FROM d",
        GONE + "INSERT INTO archive SELECT * FROM d RETURNING id"
      })
  void changedRowsThatAreReturnedWouldBeLost(String sql) {
    assertThat(SweepSql.of(sql).discardsRows()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE FROM {table} WHERE {range} /* a /* b */ RETURNING * */",
        "UPDATE {table} SET \"returning\" = E'\\' returning *' || $a$ returning *$a$ WHERE {range}",
        "DELETE FROM {table} WHERE {range} RETURNING 1",
        "SELECT id, fix(id) FROM {table} WHERE {range} FOR UPDATE",
        GONE + "INSERT INTO archive SELECT * FROM d",
        GONE + "SELECT count(*) AS n FROM d",
        GONE + "SELECT FROM d",
        GONE + "SELECT app.keep(d.id, d.n) FROM d"
      })
  void nothingIsLostOtherwise(String sql) {
    assertThat(SweepSql.of(sql).discardsRows()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE FROM {table} WHERE {range} AND at < now() - interval '90d'",
        GONE + "INSERT INTO archive SELECT * FROM d",
        "UPDATE {table} SET cents = round(amount * 100), at = now() WHERE {range} AND cents IS NULL"
      })
  void someSqlIsSafeToRepeat(String sql) {
    assertThat(SweepSql.of(sql).isRepeatable()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "UPDATE {table} t SET n = t.\"n\" + 1 WHERE {range}",
        "UPDATE {table} SET a = b, b = a WHERE {range}",
        "UPDATE {table} SET (a, b) = (b, a) WHERE {range}",
        "UPDATE {table} SET a = b WHERE {range}; UPDATE {table} SET b = a + 1 WHERE {range}",
        "UPDATE {table} SET n = next_n(id) WHERE {range}",
        "UPDATE {table} SET n = DEFAULT WHERE {range}",
        "UPDATE {table} t SET note = t::text WHERE {range}",
        "UPDATE {table} SET s = 3 WHERE {range} AND s = 2; UPDATE {table} SET s = 2 WHERE {range} AND s = 1",
        "UPDATE {table} t SET n = v.m FROM v WHERE v.id = t.id AND {range:t}",
        "INSERT INTO copy SELECT * FROM {table} WHERE {range}",
        "WITH d AS (DELETE FROM u WHERE false) INSERT INTO copy SELECT * FROM {table} WHERE {range}",
        "SELECT bill(id) FROM {table} WHERE {range}"
      })
  void theRestIsNotKnownToBe(String sql) {
    assertThat(SweepSql.of(sql).isRepeatable()).isFalse();
  }

  @Test
  void aParameterIsUsedOnlyOutsideQuotesAndComments() {
    SweepSql sql = SweepSql.of("DELETE FROM {table} WHERE a = { Used } AND b = '{quoted}' -- {c}");

    assertThat(sql.uses("Used")).isTrue();
    assertThat(sql.uses("quoted")).isFalse();
    assertThat(sql.uses("c")).isFalse();
  }
}
