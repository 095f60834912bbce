package dev.muster.internal.text;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.sweep.Sweep;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** No row's value is in what Muster logs or stores of an error. */
public class ErrorsTest {
  private static final List<String> FAILING =
      List.of(
          "INSERT INTO t VALUES (?, -1)",
          "INSERT INTO t VALUES (?, 1), ('sec' || 'ret', 1)",
          "SELECT ?::text::int",
          "SELECT ?::text::json",
          "SELECT refuse(?)");

  @Test
  void inTheTestsOwnLanguage() throws SQLException {
    try (TestDatabase database = TestDatabase.create()) {
      assertSafe(descriptions(database.url()));
    }
  }

  /** The driver chooses its language once, when it is loaded. */
  @Tag("ci")
  @ParameterizedTest
  @ValueSource(strings = {"fr", "ja"})
  void inAnother(String language) {
    try (TestDatabase database = TestDatabase.create();
        ChildJvm child =
            ChildJvm.builder(ErrorsTest.class)
                .jvmArguments("-Duser.language=" + language)
                .arguments(database.url())
                .start()) {
      child.awaitLine("the end");
      assertSafe(child.lines());
      assertThat(child.lines())
          .anyMatch(line -> line.startsWith("stored: ") && line.contains("t_n_check"));
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "pour le type integer : « secret »",
        "für Typ integer: »secret«",
        "integer: \"se\"c\"ret\""
      })
  void inTheServersLanguage(String message) {
    var error = new PSQLException(new ServerErrorMessage("SERREUR\0C22P02\0M" + message + "\0"));
    assertThat(Errors.message(error)).endsWith(": \"...\"");
  }

  public static void main(String[] arguments) throws SQLException {
    descriptions(arguments[0]).forEach(System.out::println);
    failOnANode(arguments[0]);
    System.out.println("the end");
  }

  /** Prints the node's log, and all that it stored. */
  private static void failOnANode(String url) throws SQLException {
    var source = new PGSimpleDataSource();
    source.setUrl(url);
    try (Connection connection = source.getConnection();
        var distribute = TestCluster.feature(source)) {
      Statement statement = connection.createStatement();
      statement.execute(
          "CREATE TABLE u (id int PRIMARY KEY, name text); INSERT INTO u VALUES (1, 'secret')");
      Job task =
          Job.named("task")
              .retry(RetryPolicy.NONE)
              .handler(
                  each ->
                      each.transaction()
                          .createStatement()
                          .execute("INSERT INTO t SELECT name, -1 FROM u"))
              .build();
      Job sweep =
          Sweep.over(Databases.of("db", source))
              .tables("u")
              .job(
                  "sweep",
                  "INSERT INTO t SELECT name, 1 FROM {table}, generate_series(1, 2) WHERE {range}")
              .retry(RetryPolicy.NONE)
              .build();
      distribute.migrate();
      try (var node =
          TaskSchedulerManager.builder("s", distribute).addJob(task).addJob(sweep).build()) {
        node.start();
        System.out.println(TestCluster.result(node.trigger("task")));
        System.out.println(TestCluster.result(node.trigger("sweep")));
      }
      ResultSet rows =
          statement.executeQuery(
              "SELECT t::text FROM muster.muster_tasks t UNION ALL SELECT a::text FROM muster.muster_attempts a");
      while (rows.next()) {
        System.out.println("stored: " + rows.getString(1));
      }
    }
  }

  private static void assertSafe(List<String> descriptions) {
    assertThat(descriptions).noneMatch(text -> text.contains("secret"));
    assertThat(String.join("\n", descriptions))
        .contains(
            "t_n_check",
            "t_pkey",
            "invalid input syntax for type integer",
            "refused",
            "a batch was aborted: ERROR");
  }

  private static List<String> descriptions(String url) throws SQLException {
    List<Exception> errors = new ArrayList<>();
    try (Connection connection = DriverManager.getConnection(url)) {
      connection
          .createStatement()
          .execute(
              """
          CREATE TABLE t (name text PRIMARY KEY, n int CHECK (n > 0));
          CREATE FUNCTION refuse(v text) RETURNS void LANGUAGE plpgsql AS $$BEGIN RAISE 'refused' USING DETAIL = v; END$$""");
      for (String sql : FAILING) {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
          statement.setString(1, "secret");
          if (sql.equals(FAILING.get(0))) {
            statement.addBatch();
            errors.add(failure(statement::executeBatch));
            statement.setString(1, "secret");
          }
          errors.add(failure(statement::execute));
        }
      }
      errors.add(
          failure(
              () ->
                  Jdbi.create(url)
                      .withHandle(handle -> handle.execute("SELECT length(?) / 0", "secret"))));
    }
    List<String> descriptions = new ArrayList<>();
    for (Exception error : errors) {
      assertThat(error.getMessage()).contains("secret");
      descriptions.add(Errors.summary(error));
      descriptions.add(Errors.trace(new IllegalStateException("saving: " + error, error)));
      if (!Errors.sqlState(error).equals("22P02")) {
        descriptions.add(Errors.summary(new IllegalStateException(error.getMessage())));
      }
      if (error instanceof SQLException sql) {
        descriptions.add(Errors.withoutValues(sql).toString());
      }
    }
    return descriptions;
  }

  private static Exception failure(Callable<?> call) {
    try {
      call.call();
    } catch (Exception e) {
      return e;
    }
    throw new AssertionError("it did not fail");
  }
}
