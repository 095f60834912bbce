package dev.muster.internal.sweep.walk;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.catalog.Queries;
import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlLexer;
import dev.muster.internal.sweep.template.SqlStatement;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import dev.muster.job.TableName;
import dev.muster.job.Task;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One statement for a task's table or schema, in the task transaction if PostgreSQL allows that.
 */
public record SingleStatement(
    List<SqlLexer.Token> tokens,
    @Nullable Duration lockTimeout,
    boolean inTableSchema,
    Map<String, String> settings) {
  private static final Logger LOG = LoggerFactory.getLogger(SingleStatement.class);
  private static final Duration USUAL_LOCK_TIMEOUT = Duration.ofSeconds(2);

  private static final String INVALID_INDEXES =
      """
      SELECT indexrelid::regclass::text FROM pg_catalog.pg_class c
      JOIN pg_catalog.pg_index ON indrelid IN (c.oid, c.reltoastrelid) AND NOT indisvalid
      WHERE c.relkind <> 'p' AND (c.oid = to_regclass(?) OR c.relnamespace = to_regnamespace(?)) ORDER BY 1""";

  /** What a REINDEX CONCURRENTLY that was cut off leaves behind. */
  private static final Pattern LEFTOVER = Pattern.compile("(?s).*_cc(new|old)\\d*\"?");

  public static List<SqlLexer.Token> read(String sql) {
    String text = Checks.text("the SQL", sql).replaceFirst("^\uFEFF", "");
    List<SqlLexer.Token> tokens = SqlLexer.tokens(text);
    List<SqlStatement> statements = SqlStatement.split(text);
    if (statements.size() != 1
        || statements.get(0).word(0).matches("begin|start|commit|end|rollback|abort|set")) {
      throw new IllegalArgumentException(
          "the SQL is not one statement that does some work; give one, or put several in a DO block");
    }
    for (SqlLexer.Token token : tokens) {
      if (token.kind() == SqlLexer.Kind.PLACEHOLDER && !token.lowerCase().matches("table|schema")) {
        throw new IllegalArgumentException(
            "the SQL has %s; only {table} and {schema} are filled in"
                .formatted(Texts.quote("{" + token.text() + "}")));
      }
      if (token.kind() == SqlLexer.Kind.QUOTED
          && token.lowerCase().matches("(?s).*\\{(table|schema)}.*")) {
        throw new IllegalArgumentException(
            "the SQL has {table} or {schema} in quotes, where it stays that very text; write it without, or use current_setting('muster.table') or 'muster.schema' there");
      }
    }
    return tokens;
  }

  /** The statement for that quoted table and schema, either of which may be empty. */
  public String fill(String table, String schema) {
    StringBuilder sql = new StringBuilder();
    for (SqlLexer.Token token : tokens) {
      boolean placeholder = token.kind() == SqlLexer.Kind.PLACEHOLDER;
      String text =
          !placeholder ? token.text() : token.lowerCase().equals("table") ? table : schema;
      if (text.isEmpty()) {
        throw new DoNotRetryException(
            "the SQL has {%1$s}, but its task has no %1$s; run it for each %1$s"
                .formatted(token.lowerCase()));
      }
      sql.append(text);
    }
    return sql.toString();
  }

  public void run(Task task) throws SQLException {
    SweepContext context = SweepContext.of(task);
    String schema = task.schema().map(Identifiers::quote).orElse("");
    String table = context.tableIfAny().map(TableName::quoted).orElse("");
    try {
      if (has("vacuum")
          || (has("concurrently") && !has("refresh"))
          || !ranInside(context, table, schema)) {
        runOutside(task, table, schema);
      }
    } catch (SQLException e) {
      Exception error = BatchFailure.withoutRow(e);
      throw BatchFailure.isMistake(e)
          ? new DoNotRetryException(Errors.summary(error), error)
          : new MusterException(Errors.summary(error), error);
    }
  }

  private boolean ranInside(SweepContext context, String table, String schema) throws SQLException {
    try {
      Connection transaction = context.task().transaction();
      set(transaction, table, schema, true);
      execute(transaction, fill(table, schema));
      return true;
    } catch (SQLException e) {
      if (!Errors.hasState(
          e, SqlStates.ACTIVE_TRANSACTION, SqlStates.INVALID_TRANSACTION_TERMINATION)) {
        throw e;
      }
      context.rollback();
      return false;
    }
  }

  /** The task's connection puts the session's settings back when it is returned. */
  private void runOutside(Task task, String table, String schema) throws SQLException {
    try (Connection connection = task.connection()) {
      set(connection, table, schema, false);
      boolean builds = has("concurrently") && (has("reindex") || has("create"));
      boolean again = builds && has("reindex") && task.token() > 1;
      for (String index : again ? invalidIndexes(connection, table, schema) : List.<String>of()) {
        if (LEFTOVER.matcher(index).matches()) {
          execute(connection, "DROP INDEX CONCURRENTLY IF EXISTS " + index);
        }
      }
      execute(connection, fill(table, schema));
      List<String> invalid = builds ? invalidIndexes(connection, table, schema) : List.of();
      if (!invalid.isEmpty()) {
        throw new DoNotRetryException(
            "the index %s is invalid, as after a build that was cut off; drop it, and retry the run"
                .formatted(Wording.names(invalid)));
      }
    }
  }

  private static List<String> invalidIndexes(Connection connection, String table, String schema)
      throws SQLException {
    String none = "\"(none)\"";
    return Queries.texts(
        connection,
        INVALID_INDEXES,
        table.isEmpty() ? none : table,
        table.isEmpty() && !schema.isEmpty() ? schema : none);
  }

  private void set(Connection connection, String table, String schema, boolean local)
      throws SQLException {
    Duration wait =
        Objects.requireNonNullElse(
            lockTimeout, has("concurrently") ? Duration.ZERO : USUAL_LOCK_TIMEOUT);
    Map<String, String> all = new TreeMap<>(settings);
    all.put("lock_timeout", "" + Math.min(wait.toMillis(), Integer.MAX_VALUE));
    all.put("muster.table", table);
    all.put("muster.schema", schema);
    if (inTableSchema && !schema.isEmpty()) {
      String path =
          all.getOrDefault("search_path", Queries.texts(connection, "SHOW search_path").get(0));
      all.put("search_path", path.isEmpty() ? schema : schema + ", " + path);
    }
    BoundSql sql = new BoundSql();
    all.forEach(
        (name, value) ->
            sql.add(
                new BoundSql(
                    "SELECT set_config(?, ?, " + local + "); ",
                    SqlValues.typed("text", name),
                    SqlValues.typed("text", value))));
    sql.execute(connection);
  }

  /**
   * VACUUM and its kin only warn when they pass over a table, as for one that the user does not
   * own.
   */
  private void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
      for (SQLWarning next = statement.getWarnings(); next != null; next = next.getNextWarning()) {
        String message = Errors.message(next);
        if (String.valueOf(next.getSQLState()).startsWith("00")) {
          continue; // a notice
        } else if (message.contains("skipping")
            && (has("vacuum") || has("analyze") || has("analyse") || has("cluster"))) {
          throw new DoNotRetryException("PostgreSQL passed over the table: " + message);
        }
        LOG.warn("PostgreSQL warns: {}", message);
      }
    }
  }

  private boolean has(String word) {
    return tokens.stream()
        .anyMatch(token -> token.kind() == SqlLexer.Kind.WORD && token.lowerCase().equals(word));
  }
}
