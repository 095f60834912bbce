package dev.muster.sweep;

import dev.muster.internal.sweep.walk.SingleStatement;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Handles each task of {@code Databases.tables}, {@code schemas} or {@code eachDatabase} by running
 * one statement, in which {@code {table}} and {@code {schema}} are the task's. Immutable.
 *
 * <pre>{@code
 * Job.named("reindex").tasks(databases.tables("orders_*"))
 *     .handler(EachStatement.of("REINDEX TABLE CONCURRENTLY {table}"))
 *     .build();
 * }</pre>
 *
 * <p>The statement runs in the task transaction, and so exactly once. One that PostgreSQL refuses
 * there runs outside it, and a crash may repeat it.
 */
public final class EachStatement implements TaskHandler {
  private final SingleStatement statement;

  private EachStatement(SingleStatement statement) {
    this.statement = statement;
  }

  /** Reads one statement. */
  public static EachStatement of(String sql) {
    return new EachStatement(new SingleStatement(SingleStatement.read(sql), null, false, Map.of()));
  }

  /**
   * How long it waits for a lock before the attempt fails. The default is 2 seconds; with {@code
   * CONCURRENTLY}, which must outwait older transactions and blocks none, there is no limit.
   */
  public EachStatement lockTimeout(Duration timeout) {
    Duration checked = Checks.atLeast("lockTimeout", timeout, Duration.ofMillis(1));
    return new EachStatement(
        new SingleStatement(
            statement.tokens(), checked, statement.inTableSchema(), statement.settings()));
  }

  /** Looks for unqualified names in the task's schema first, and creates them there. */
  public EachStatement inTableSchema() {
    return new EachStatement(
        new SingleStatement(
            statement.tokens(), statement.lockTimeout(), true, statement.settings()));
  }

  /** Runs it under a server setting, such as {@code maintenance_work_mem}. */
  public EachStatement setting(String name, String value) {
    Map<String, String> settings = new HashMap<>(statement.settings());
    settings.put(
        Checks.name("setting name", name), Checks.text("setting " + Texts.quote(name), value));
    return new EachStatement(
        new SingleStatement(
            statement.tokens(),
            statement.lockTimeout(),
            statement.inTableSchema(),
            Map.copyOf(settings)));
  }

  @Override
  public void handle(Task task) throws SQLException {
    statement.run(task);
  }
}
