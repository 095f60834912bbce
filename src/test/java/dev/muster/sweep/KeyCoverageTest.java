package dev.muster.sweep;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** For any key, batch size and moments of splitting and crashing, each row is changed once. */
class KeyCoverageTest {
  private static final long SEED = Long.getLong("seed", 20_240_229);
  private static final int ROUNDS = Integer.getInteger("rounds", 2);
  private static final List<Connection> SESSIONS = new ArrayList<>();

  private static TestDatabase database;
  private static Databases databases;

  @BeforeAll
  static void openSessionsThatDisagree() throws SQLException {
    database = TestDatabase.create();
    database.execute(
        """
        CREATE TYPE mood AS ENUM ('zen', 'sad', 'ok', 'Mad', 'a b', '');
        CREATE DOMAIN feeling AS mood;
        CREATE DOMAIN short AS varchar(6);
        CREATE DOMAIN shorter AS short CHECK (VALUE <> 'x');
        CREATE TYPE pair AS (a int, b text);
        """);
    for (String settings :
        List.of(
            "SET TimeZone = 'Asia/Kolkata'; SET IntervalStyle = sql_standard; SET extra_float_digits = -5",
            "SET TimeZone = 'America/St_Johns'; SET DateStyle = 'ISO, DMY'; SET bytea_output = escape",
            "SET IntervalStyle = iso_8601; SET search_path = ''; SET plan_cache_mode = force_generic_plan")) {
      Connection session = database.dataSource().getConnection();
      session.createStatement().execute(settings);
      session.setAutoCommit(false);
      SESSIONS.add(session);
    }
    databases = Databases.of("db", database.pool(1));
  }

  @AfterAll
  static void dropDatabase() throws SQLException {
    for (Connection session : SESSIONS) {
      session.close();
    }
    database.close();
  }

  /** Keys are made from {@code i}, which is dense, or sparse and skewed, and lies around 0. */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          a bigint               | a       | i                                     | (-9223372036854775808), (9223372036854775807)
          a smallint             | a       | i % 32000                             | (-32768), (32767)
          a uuid                 | a       | md5(i::text)::uuid                    | ('00000000-0000-0000-0000-000000000000')
          a text                 | a       | concat(chr(65 + abs(i % 58)::int), i)       | (''), (' '), ('1:2 '), ('NULL'), ('{range}?'), ('é😀'), (E'\\n''')
          a text COLLATE "und-x-icu" | a   | concat(chr(65 + abs(i % 58)::int), i)       | ('ä'), ('Z'), ('a')
          a text COLLATE "und-x-icu" | a COLLATE "C" DESC | concat(chr(65 + abs(i % 58)::int), i) | ('ä')
          a char(20)             | a       | i                                     | (''), (' a')
          a timestamptz          | a       | timestamptz '2024-10-27 01:00Z' + i * interval '1 microsecond' | ('infinity'), ('-infinity'), ('0044-03-15 BC')
          a timestamp            | a       | timestamp '2024-03-10 02:30' + i * interval '1.000001 second' | ('infinity'), ('294276-12-31')
          a date                 | a       | date '2024-01-02' + (i % 9999)::int   | ('-infinity')
          a interval             | a       | interval '-1 day' + i * interval '1 second' | ('-1 year 2 days')
          a numeric              | a       | 1 + i * 1e-30                         | ('NaN'), (1e100)
          a float8               | a       | 1 + i * 2.3e-16::float8               | ('NaN'), ('-Infinity'), (5e-324)
          a bytea                | a       | int8send(i)                           | (''), ('\\x00'), ('\\x5c27')
          a bit(40)              | a       | i::bit(40)                            | (0::bit(40))
          a inet                 | a       | inet '10.0.0.0' + i % 99999           | ('::1'), ('10.0.0.0/8')
          a bigint[]             | a       | ARRAY[i % 3, i]                       | ('{}')
          a pair                 | a       | (i % 3, i)::pair                      | ((1, 'a,"b')::pair)
          a shorter              | a       | left(md5(i::text), 6)                 | ('')
          a mood, b bigint       | a, b    | (enum_range(NULL::mood))[1 + abs(i % 6)], i | ('', 0)
          a feeling, b bool, c int | a, b, c | (enum_range(NULL::mood))[1 + abs(i % 6)], i % 5 = 0, i % 999 | ('ok', true, 0)
          a numeric, b bigint    | a, b    | round(i % 2, abs(i % 3)::int), i      | (1.000, 0)
          a bigint, b int        | b, a    | i, i % 2                              | (0, 5)
          """)
  void changesEachRowOnce(String columns, String index, String values, String edges)
      throws Exception {
    Random random = new Random(SEED + (columns + index).hashCode());
    ScriptedCluster cluster = new ScriptedCluster(random, SESSIONS);
    String table = TestDatabase.uniqueName("t");
    String names = columns.replaceAll("(\\w) [^,]+", "$1");
    database.execute(
        "CREATE TABLE %1$s (%2$s, n int DEFAULT 0); CREATE UNIQUE INDEX ON %1$s (%3$s) INCLUDE (n)"
            .formatted(table, columns.replace(",", " NOT NULL,") + " NOT NULL", index));
    for (int round = 0; round < ROUNDS; round++) {
      int batchSize = 1 + random.nextInt(round % 2 == 0 ? 3 : 40);
      int rows = batchSize * (15 + random.nextInt(25)) + random.nextInt(2);
      String spread =
          random.nextBoolean() ? "g - " + rows / 2 : "(random() ^ 12 * 1e9)::bigint - 1000 + g";
      database.execute(
          """
          TRUNCATE %1$s; SELECT setseed(%2$s);
          INSERT INTO %1$s (%3$s) VALUES %4$s;
          INSERT INTO %1$s (%3$s) SELECT %5$s FROM (SELECT (%6$s)::bigint i FROM generate_series(1, %7$s) g) s
          ON CONFLICT DO NOTHING
          """
              .formatted(table, random.nextDouble(), names, edges, values, spread, rows));
      cluster.run(
          Sweep.over(databases)
              .tables(table)
              .batchSize(batchSize)
              .job(
                  "count",
                  batch ->
                      assertThat(batch.execute("UPDATE {table} SET n = n + 1 WHERE {range}"))
                          .isEqualTo(batch.size())
                          .isBetween(1L, (long) batchSize))
              .build());
      assertThat(database.queryStrings("SELECT DISTINCT n FROM " + table))
          .as("seed %s, round %s", SEED, round)
          .containsExactly("1");
    }
    assertThat(cluster.splits + cluster.stops).isPositive();
  }

  /** Values are made from {@code i}. A tenth of each column's are null, and some ties are long. */
  @ParameterizedTest(name = "{0}, index {1}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          a int               | a                              | i / 3
          a int               | a NULLS FIRST                  | i % 2
          a timestamptz       | a DESC                         | timestamptz '2024-10-27 01:00Z' + i / 50 * interval '1 microsecond'
          a numeric           | a                              | round(i % 4, (i % 3)::int)
          a float8            | a DESC NULLS LAST              | 1 + i % 9 * 2.3e-16::float8
          a text              | a COLLATE "und-x-icu"          | (ARRAY['', 'NULL', '-: ', 'ä', 'Z'])[1 + i % 5]
          a pair              | a                              | (nullif(i % 3, 0), NULL)::pair
          a numeric, b int    | a, b                           | round(i % 3, (i % 2)::int), i % 7
          a feeling, b date   | a, b DESC                      | (enum_range(NULL::mood))[1 + i % 2], date '2024-01-02' + i / 9
          a bool, b int, c text | a DESC NULLS LAST, b NULLS FIRST, c | i % 5 = 0, i % 2, i % 11
          """)
  void changesEachRowOnceByAnyIndex(String columns, String index, String values) throws Exception {
    Random random = new Random(SEED + (columns + index).hashCode());
    ScriptedCluster cluster = new ScriptedCluster(random, SESSIONS);
    String[] names = columns.replaceAll("(\\w) [^,]+", "$1").split(", ");
    for (int round = 0; round < 2 * ROUNDS; round++) {
      String table = TestDatabase.uniqueName("t");
      boolean keyed = round % 4 < 2;
      boolean filtered = random.nextInt(3) == 0;
      int batchSize = 1 + random.nextInt(12);
      database.execute(
          """
          CREATE TABLE %1$s (%2$s, id int, part int DEFAULT 0, n int DEFAULT 0 %3$s); CREATE INDEX ON %1$s (%4$s);
          SELECT setseed(%5$s); INSERT INTO %1$s SELECT %6$s, i FROM generate_series(1, %7$s) i ORDER BY random()
          """
              .formatted(
                  table,
                  columns,
                  !keyed
                      ? ""
                      : random.nextBoolean() ? ", PRIMARY KEY (id)" : ", PRIMARY KEY (part, id)",
                  index,
                  random.nextDouble(),
                  values,
                  batchSize * (8 + random.nextInt(8))));
      for (String name : names) {
        database.execute(
            "UPDATE %s SET %s = NULL WHERE hashtext(id || '%s') %% 10 = 0"
                .formatted(table, name, name + round));
      }
      Sweep sweep = Sweep.over(databases).tables(table).by(names).batchSize(batchSize);
      String filter = filtered ? "a IS DISTINCT FROM NULL AND id % 2 = 0" : "true";
      cluster.run(
          (round % 2 == 0 ? sweep : sweep.descending())
              .where(filter)
              .job(
                  "count",
                  batch -> {
                    long changed = batch.execute("UPDATE {table} SET n = n + 1 WHERE {range}");
                    assertThat(changed)
                        .isBetween(filtered ? 0L : batch.size(), (long) batch.size());
                    assertThat(batch.size())
                        .isLessThanOrEqualTo(keyed ? batchSize : Integer.MAX_VALUE);
                  })
              .build());
      assertThat(
              database.queryStrings(
                  "SELECT id FROM %s WHERE n <> (%s)::int".formatted(table, filter)))
          .as("seed %s, round %s", SEED, round)
          .isEmpty();
    }
    assertThat(cluster.splits).isPositive();
  }
}
