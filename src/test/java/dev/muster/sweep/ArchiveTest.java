package dev.muster.sweep;

import static dev.muster.sweep.SweepRig.error;
import static dev.muster.sweep.SweepRig.succeeded;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.fixture.CommonTypes;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.RetryPolicy;
import dev.muster.job.RunResult;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** Moving rows to a table, another database and files. */
@Tag("ci")
class ArchiveTest extends SweepCase {
  private static final String LOSE_COMMITS =
      """
      CREATE OR REPLACE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS $$
      BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); PERFORM pg_sleep(10); RETURN NULL; END $$;
      CREATE OR REPLACE TRIGGER die BEFORE UPDATE ON muster.muster_checkpoints FOR EACH ROW EXECUTE FUNCTION die()""";

  private TestDatabase other;
  private DataSource target;

  @BeforeAll
  void createTarget() {
    other = TestDatabase.create();
    target =
        other.pool(
            4,
            pool ->
                pool.setConnectionInitSql(
                    "SET IntervalStyle = sql_standard; SET array_nulls = off; SET xmloption = document"));
  }

  @AfterAll
  void dropTarget() {
    other.close();
  }

  private String twin(int rows) {
    String table = rig.table(rows);
    other.execute(
        "CREATE TABLE "
            + table
            + " (id int, n bigint, archived_at timestamptz NOT NULL DEFAULT now())");
    return table;
  }

  private static long count(TestDatabase database, String rows) {
    return database.queryLong("SELECT count(*) FROM " + rows);
  }

  private static List<Path> files(Path directory) throws IOException {
    try (Stream<Path> all = Files.walk(directory)) {
      return all.filter(Files::isRegularFile).sorted().toList();
    }
  }

  @Test
  void everyTypeArrivesIntactAtEachDestination(@TempDir Path directory) throws Exception {
    rig.database.execute(
        CommonTypes.CREATE
            + "; CREATE TABLE things_old (LIKE things); "
            + CommonTypes.FILL.formatted(84));
    other.execute(CommonTypes.CREATE);
    String expected = CommonTypes.fingerprint(rig.database, "things");
    Sweep sweep =
        rig.sweep("things")
            .setting("extra_float_digits", "-5")
            .setting("IntervalStyle", "iso_8601");

    succeeded(rig.run(2, sweep.job("table", Archive.toTable("{table}_old").copyOnly())));
    succeeded(rig.run(2, sweep.job("json", Archive.toJsonLines(directory).copyOnly())));
    List<String> lines = new ArrayList<>();
    for (Path file : files(directory)) {
      lines.addAll(Files.readAllLines(file));
      Files.delete(file);
    }
    succeeded(rig.run(2, sweep.job("csv", Archive.toCsv(directory).gzip().copyOnly())));
    succeeded(rig.run(2, sweep.job("database", Archive.toDatabase(target, "{table}"))));

    assertThat(count(rig.database, "things")).isZero();
    assertThat(CommonTypes.fingerprint(other, "things")).isEqualTo(expected);
    assertThat(CommonTypes.fingerprint(rig.database, "things_old")).isEqualTo(expected);
    String plain =
        "SELECT id, exact::text, dbl::text, word, bytes, at, span, docb, list, two FROM ";
    String read =
        "unnest(string_to_array($j$%s$j$, E'\\n')) line, json_populate_record(NULL::things, line::json))"
            .formatted(String.join("\n", lines));
    assertThat(CommonTypes.fingerprint(rig.database, "(" + plain + read))
        .isEqualTo(CommonTypes.fingerprint(rig.database, "(" + plain + "things_old)"));
    rig.database.execute("TRUNCATE things_old");
    try (Connection connection = rig.database.dataSource().getConnection()) {
      for (Path file : files(directory)) {
        try (InputStream in = new GZIPInputStream(Files.newInputStream(file))) {
          connection
              .unwrap(PGConnection.class)
              .getCopyAPI()
              .copyIn("COPY things_old FROM STDIN (FORMAT csv, HEADER)", in);
        }
      }
    }
    assertThat(CommonTypes.fingerprint(rig.database, "things_old")).isEqualTo(expected);
  }

  @Test
  void aFiltersValuesStayValues() {
    String table = twin(30);
    Sweep sweep =
        rig.sweep(table)
            .value("odd", "'\\'); --?")
            .value("ids", List.of(3, 4, 25))
            .value("least", -4)
            .where(
                "id = ANY ({ids}) AND id > -{least} AND length({odd}) = 9 AND '{\"?\": 1}'::jsonb ? '?' AND {fire_time} > '2000-01-01'");

    succeeded(rig.run(1, sweep.job("job", Archive.toDatabase(target, "{table}"))));

    assertThat(other.queryStrings("SELECT id FROM " + table)).containsExactly("25");
    assertThat(count(rig.database, table)).isEqualTo(29);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      TABLE %s (id int)                            | lacks the column 'n' integer
      TABLE %s (id int, n smallint)                | 'n' is smallint, not integer
      TABLE %s (id int, n int, more int NOT NULL)  | 'more' needs a default
      TABLE %s (n int)                             | in the destination database cannot take the rows of the source
      UNLOGGED TABLE %s (id int, n int)            | not a logged table
      TABLE %s_not (id int)                        | the destination has no table
      """)
  void columnsAreCheckedBeforeWorkStarts(String definition, String message) {
    String table = rig.table(5);
    other.execute("CREATE " + definition.formatted(table));

    RunResult result =
        rig.run(1, rig.sweep(table).job("job", Archive.toDatabase(target, "{table}")));

    assertThat(error(result)).contains(message);
    assertThat(result.failures().get(0).task()).isEqualTo("(plan)");
    assertThat(count(rig.database, table)).isEqualTo(5);
  }

  @Test
  void refusesWhatWouldLoseRows() {
    String table = twin(5);
    SweepPreview preview = rig.sweep(table).preview();
    Archive archive = Archive.toDatabase(target, "{table}");
    assertThat(preview.tryBatch(archive, Map.of()).orElseThrow().changedRows()).isEqualTo(5);
    assertThat(count(other, table)).isZero();

    assertThatThrownBy(
            () ->
                preview.tryBatch(
                    Archive.toDatabase(rig.database.dataSource(), "{table}"), Map.of()))
        .hasMessageContaining("into itself");
    assertThatThrownBy(
            () -> Sweep.over(rig.databases.withAtLeastOnce()).tables(table).job("job", archive))
        .hasMessageContaining("progress table");
    other.execute(
        "CREATE FUNCTION drop_it() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'; CREATE TRIGGER drop_it BEFORE INSERT ON "
            + table
            + " FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION drop_it()");
    assertThatThrownBy(() -> preview.tryBatch(archive, Map.of()))
        .hasMessageContaining("its trigger 'drop_it' could change or drop a row");
    other.execute("ALTER TABLE " + table + " DISABLE TRIGGER drop_it");
    assertThat(preview.tryBatch(archive, Map.of())).isPresent();
    rig.database.execute(
        "CREATE TABLE %1$s_child (id int REFERENCES %1$s ON DELETE CASCADE)".formatted(table));
    assertThatThrownBy(() -> preview.tryBatch(archive, Map.of()))
        .hasMessageContaining("withChildren()");
    assertThat(count(rig.database, table)).isEqualTo(5);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      CREATE TRIGGER touch BEFORE INSERT ON %s_1 FOR EACH ROW EXECUTE FUNCTION touch() | its trigger 'touch' could change
      CREATE RULE aside AS ON INSERT TO %s DO INSTEAD NOTHING                          | its rule 'aside' could drop
      ALTER TABLE %s_1 SET UNLOGGED                                                    | _old_1' is not a logged table
      """)
  void aTargetThatMightNotKeepARowAsItIsIsRefused(String change, String message) {
    String table = rig.table(5);
    rig.database.execute(
        """
        CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n = 9; RETURN NEW; END';
        CREATE TABLE %1$s_old (LIKE %1$s) PARTITION BY RANGE (id);
        CREATE TABLE %1$s_old_1 PARTITION OF %1$s_old DEFAULT;
        %2$s"""
            .formatted(table, change.formatted(table + "_old")));

    assertThat(error(rig.run(1, rig.sweep(table).job("job", Archive.toTable("{table}_old")))))
        .contains(message);
    assertThat(count(rig.database, table)).isEqualTo(5);
  }

  @Test
  void aTypeOfTheSameNameMustBeTheSameInside() {
    String tables =
        """
        CREATE DOMAIN price AS numeric(9, %s); CREATE TYPE item AS (n int, cost price);
        CREATE TABLE bills (id int PRIMARY KEY, total price, lines item[])""";
    rig.database.execute(tables.formatted(4) + "; INSERT INTO bills VALUES (1, 1.2345)");
    other.execute(tables.formatted(2));
    SweepPreview preview = rig.sweep("bills").preview();
    Archive archive = Archive.toDatabase(target, "{table}");

    assertThatThrownBy(() -> preview.tryBatch(archive, Map.of()))
        .hasMessageContaining("'total' has another definition of price")
        .hasMessageContaining("'lines' has another definition of item[]");
    other.execute("DROP TABLE bills; DROP TYPE item, price; " + tables.formatted(4));
    assertThat(preview.tryBatch(archive, Map.of())).isPresent();
  }

  @Test
  void aDeleteThatLeavesItsRowsIsNoMove() {
    String table = twin(5);
    rig.database.execute(
        """
        CREATE FUNCTION spare() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN CASE WHEN OLD.id <> 2 THEN OLD END; END';
        CREATE TRIGGER spare BEFORE DELETE ON %1$s FOR EACH ROW EXECUTE FUNCTION spare();
        CREATE RULE soft AS ON DELETE TO %1$s DO INSTEAD UPDATE %1$s SET n = 1 WHERE id = OLD.id RETURNING %1$s.*"""
            .formatted(table));
    SweepPreview preview = rig.sweep(table).preview();
    Archive archive = Archive.toDatabase(target, "{table}");

    for (Archive kind : List.of(archive, archive.withChildren(), Archive.discard())) {
      assertThatThrownBy(() -> preview.tryBatch(kind, Map.of())).hasMessageContaining("'soft'");
    }
    assertThat(preview.tryBatch(archive.copyOnly(), Map.of())).isPresent();
    rig.database.execute("DROP RULE soft ON " + table);
    assertThatThrownBy(() -> preview.tryBatch(Archive.discard(), Map.of()))
        .hasMessageContaining("only 4 of 5 rows");
    assertThat(error(rig.run(1, rig.sweep(table).job("all", archive).retry(RetryPolicy.NONE))))
        .contains("only 4 of 5 rows");
    succeeded(rig.run(1, rig.sweep(table).where("id <> 2").job("others", archive)));

    assertThat(rig.database.queryStrings("SELECT id FROM " + table)).containsExactly("2");
    assertThat(count(other, table)).isEqualTo(4);
  }

  @Test
  void aRowKeepsItsReferenceToOneThatAnEarlierBatchWouldTake() {
    rig.database.execute(
        """
        CREATE TABLE posts (id int PRIMARY KEY, answers int REFERENCES posts ON DELETE SET NULL);
        INSERT INTO posts SELECT i, CASE WHEN i > 20 THEN i - 20 END FROM generate_series(1, 24) i;
        CREATE TABLE posts_old (LIKE posts)""");
    Archive archive = Archive.toTable("posts_old");

    assertThatThrownBy(() -> rig.sweep("posts").preview().tryBatch(archive, Map.of()))
        .hasMessageContaining("'posts_answers_fkey' would be cleared");
    succeeded(rig.run(2, rig.sweep("posts").where("id < 24").untilDone(3).job("job", archive)));

    assertThat(rig.database.queryString("SELECT count(*) || ' ' || sum(answers) FROM posts_old"))
        .isEqualTo("23 6");
    assertThat(count(rig.database, "posts WHERE answers IS NULL")).isEqualTo(1);
  }

  @Test
  void aColumnThatIsAddedHalfWayStopsTheArchiveUntilTheTargetHasIt() {
    String table = twin(30);
    AtomicInteger batches = new AtomicInteger();
    Sweep sweep =
        rig.sweep(table)
            .backOffWhile(
                database ->
                    batches.incrementAndGet() == 2
                        && rig.database.execute("ALTER TABLE " + table + " ADD late int DEFAULT 7")
                            < 0);

    RunResult failed = rig.run(1, sweep.job("job", Archive.toDatabase(target, "{table}")));
    assertThat(error(failed)).contains("lacks the column 'late'");
    other.execute("ALTER TABLE " + table + " ADD late int");
    succeeded(rig.retry(failed));

    assertThat(other.queryString("SELECT count(*) || ' ' || count(late) FROM " + table))
        .isEqualTo("30 20");
  }

  @Test
  void aRowThatTheTargetRefusesStaysInTheSourceAndOutOfTheError() {
    String table = twin(30);
    rig.database.execute("UPDATE " + table + " SET n = 987654 WHERE id = 17");
    other.execute("ALTER TABLE " + table + " ADD CHECK (n = 0)");

    RunResult result =
        succeeded(
            rig.run(
                1,
                rig.sweep(table).skipBadRows(1).job("job", Archive.toDatabase(target, "{table}"))));

    assertThat(rig.database.queryStrings("SELECT id FROM " + table)).containsExactly("17");
    assertThat(count(other, table)).isEqualTo(29);
    assertThat(rig.admin().badRows(result.runId(), 1).get(0).error())
        .contains("at the destination")
        .doesNotContain("987654");
  }

  /** The source's session dies between the copy's commit and its own. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCopyThatACrashLeftIsTakenBackAndNoOtherRunDoublesIt(
      boolean toFiles, @TempDir Path directory) throws IOException {
    String table = twin(30);
    Archive archive = toFiles ? Archive.toCsv(directory) : Archive.toDatabase(target, "{table}");
    rig.database.execute(LOSE_COMMITS);
    RunResult cutOff = rig.run(1, rig.sweep(table).job("job", archive).retry(RetryPolicy.NONE));
    rig.database.execute("DROP TRIGGER die ON muster.muster_checkpoints");
    assertThat(cutOff.succeeded()).isFalse();
    assertThat(count(rig.database, table)).isEqualTo(20);
    assertThat(toFiles ? files(directory).size() * 10L : count(other, table)).isEqualTo(20);
    rig.database.execute("UPDATE %1$s SET n = 1; DELETE FROM %1$s WHERE id = 15".formatted(table));

    assertThat(error(rig.run(1, rig.sweep(table).job("another", archive))))
        .contains("run " + cutOff.runId(), "archived twice");
    succeeded(rig.retry(cutOff));

    List<String> rows = new ArrayList<>(other.queryStrings("SELECT id || ',' || n FROM " + table));
    for (Path file : files(directory)) {
      assertThat(file.getParent()).hasFileName("db.public." + table);
      Files.readAllLines(file, UTF_8).stream().skip(1).forEach(rows::add);
    }
    assertThat(rows)
        .containsExactlyInAnyOrderElementsOf(
            IntStream.rangeClosed(1, 30)
                .filter(id -> id != 15)
                .mapToObj(id -> id + (id > 10 ? ",1" : ",0"))
                .toList());
    assertThat(count(rig.database, table)).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"purge", "table", "database"})
  void childrenGoWithTheirParents(String to) {
    String schema = TestDatabase.uniqueName("s");
    String tables =
        """
        CREATE SCHEMA %1$s;
        CREATE TABLE %1$s.orders (id int PRIMARY KEY, follows int REFERENCES %1$s.orders) PARTITION BY HASH (id);
        CREATE TABLE %1$s.o0 PARTITION OF %1$s.orders FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE %1$s.o1 PARTITION OF %1$s.orders FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE TABLE %1$s.refunds (id int REFERENCES %1$s.orders ON DELETE CASCADE, line int);
        CREATE TABLE %1$s."Order Lines" (line int, id int REFERENCES %1$s.orders ON DELETE RESTRICT, PRIMARY KEY (id, line));
        ALTER TABLE %1$s.refunds ADD FOREIGN KEY (line, id) REFERENCES %1$s."Order Lines" (line, id);
        CREATE TABLE %1$s.notes (id int REFERENCES %1$s.orders ON DELETE SET NULL);
        """;
    rig.database.execute(
        (tables
                + """
        INSERT INTO %1$s.orders SELECT i, CASE i WHEN 39 THEN 5 WHEN 40 THEN 39 END FROM generate_series(1, 40) i;
        INSERT INTO %1$s."Order Lines" SELECT l, id FROM %1$s.orders, generate_series(1, 3) l;
        INSERT INTO %1$s.refunds SELECT id, 2 FROM %1$s.orders; INSERT INTO %1$s.notes VALUES (1)""")
            .formatted(schema));
    TestDatabase home = to.equals("table") ? rig.database : other;
    home.execute(tables.formatted(schema + "_old"));
    Archive archive =
        to.equals("purge")
            ? Archive.discard()
            : to.equals("table")
                ? Archive.toTable("{schema}_old.{table}")
                : Archive.toDatabase(target, "{schema}_old.{table}");

    succeeded(
        rig.run(
            2,
            rig.sweep("*." + schema + ".orders")
                .where("id <= 30")
                .job("job", archive.withChildren())));

    String counts =
        "SELECT concat_ws(' ', (SELECT count(*) FROM %1$s.orders), (SELECT count(*) FROM %1$s.\"Order Lines\"), (SELECT count(*) FROM %1$s.refunds), (SELECT count(*) FROM %1$s.notes))";
    assertThat(rig.database.queryString(counts.formatted(schema))).isEqualTo("8 24 8 1");
    assertThat(home.queryString(counts.formatted(schema + "_old")))
        .isEqualTo(to.equals("purge") ? "0 0 0 0" : "32 96 32 0");
  }

  @Test
  void everyFileHasTheColumnOrderOfTheNamedTable(@TempDir Path directory) throws IOException {
    rig.database.execute(
        """
        CREATE TABLE parted (id int PRIMARY KEY, v int) PARTITION BY LIST (id);
        CREATE TABLE turned (v int, id int PRIMARY KEY); ALTER TABLE parted ATTACH PARTITION turned DEFAULT;
        CREATE TABLE elder (id int PRIMARY KEY, v int);
        CREATE TABLE younger (more int, v int, id int PRIMARY KEY); ALTER TABLE younger INHERIT elder;
        INSERT INTO parted VALUES (1, 2); INSERT INTO younger VALUES (5, 4, 3)""");
    Sweep sweep = rig.sweep("parted", "elder");

    succeeded(rig.run(1, sweep.job("json", Archive.toJsonLines(directory).copyOnly())));
    rig.stopNodes();
    succeeded(rig.run(1, sweep.job("csv", Archive.toCsv(directory))));

    List<String> texts = new ArrayList<>();
    for (Path file : files(directory)) {
      texts.add(Files.readString(file));
    }
    assertThat(texts)
        .containsExactlyInAnyOrder(
            "id,v\n1,2\n",
            "id,v,more\n3,4,5\n",
            "{\"id\":1,\"v\":2}\n",
            "{\"id\":3,\"v\":4,\"more\":5}\n");
  }
}
