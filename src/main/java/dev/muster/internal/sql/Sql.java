package dev.muster.internal.sql;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.catalog.Queries;
import dev.muster.internal.text.Errors;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jdbi.v3.core.statement.ColonPrefixSqlParser;
import org.jdbi.v3.core.statement.ParsedSql;
import org.jdbi.v3.core.statement.SqlParser;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;

/**
 * One schema and a way to reach it. Statements name tables as {@code muster_tasks}, and every such
 * name is qualified here, so that nothing depends on a connection's search path.
 */
public final class Sql {
  private static final Duration POOLED_TIMEOUT = Duration.ofMinutes(2);
  private static final Pattern OWN_NAME = Pattern.compile("\\bmuster_[a-z_]+");

  /** Raised by a function of Muster's, with a message that is meant for the user. */
  private static final String NOT_A_QUEUE = "MU002";

  private static final SqlParser PARSER = new ColonPrefixSqlParser();

  private final Shared shared;
  private final Connections connections;
  private final Duration timeout;
  private final @Nullable String scheduler;
  private final @Nullable Channel channel;
  private final Handling handling;

  private record Shared(
      DataSource dataSource,
      String schema,
      Map<List<String>, String> texts,
      AtomicBoolean closed,
      Closures closures) {}

  /**
   * What happens around each call.
   *
   * @param joined whether the calls run in a transaction that someone else ends
   */
  private record Handling(
      UnaryOperator<MusterException> failures, Consumer<SqlCall> ending, boolean joined) {
    static final Handling PLAIN = new Handling(failure -> failure, call -> {}, false);
  }

  /** Borrows a connection from the pool for each statement. */
  public Sql(DataSource dataSource, String schema) {
    this(
        new Shared(
            dataSource, schema, new ConcurrentHashMap<>(), new AtomicBoolean(), new Closures()),
        Connections.pooled(dataSource, POOLED_TIMEOUT),
        POOLED_TIMEOUT,
        null,
        null,
        Handling.PLAIN);
  }

  private Sql(
      Shared shared,
      Connections connections,
      Duration timeout,
      @Nullable String scheduler,
      @Nullable Channel channel,
      Handling handling) {
    this.shared = shared;
    this.connections = connections;
    this.timeout = timeout;
    this.scheduler = scheduler;
    this.channel = channel;
    this.handling = handling;
  }

  /** Binds {@code :scheduler} and {@code :channel} in every statement. */
  public Sql forScheduler(String name) {
    return name.equals(scheduler)
        ? this
        : new Sql(shared, connections, timeout, name, Channel.of(schema(), name), handling);
  }

  /** Runs statements on a kept connection. */
  public Sql on(KeptConnection kept) {
    return on(kept, kept.timeout());
  }

  /** Runs statements on a connection that has no open transaction. */
  public Sql on(Connection connection, Duration timeout) {
    return on(Connections.borrowed(connection, timeout), timeout);
  }

  /** Runs statements inside the connection's open transaction; {@code write} does not apply. */
  public Sql within(Connection connection) {
    return on(Connections.within(connection), timeout)
        .with(new Handling(Handling.PLAIN.failures(), handling.ending(), true));
  }

  /** Refuses every statement with that message. */
  public Sql refusing(String why) {
    return on(
        new Connections() {
          @Override
          public <T> T with(Work<T> work) {
            throw new IllegalStateException(why);
          }
        },
        timeout);
  }

  /** Runs several round trips as one READ COMMITTED transaction. They must be sent bare. */
  public <T> T inTransaction(Function<Sql, T> work) {
    return withConnection(
        connection -> {
          Queries.execute(connection, "BEGIN ISOLATION LEVEL READ COMMITTED");
          try {
            T result = work.apply(within(connection));
            Queries.execute(connection, "COMMIT");
            return result;
          } catch (RuntimeException | Error e) {
            rollBack(connection, e);
            throw e;
          }
        });
  }

  /**
   * Passes each failure through the function, and throws what that returns. Another connection does
   * not inherit this.
   */
  public Sql failingWith(UnaryOperator<MusterException> failures) {
    return with(new Handling(failures, handling.ending(), handling.joined()));
  }

  /**
   * Lets the function add to each {@link SqlCall#write}, so that what it adds commits with it. The
   * added statements must return no rows. Only {@link #within} passes them on, to each of its
   * calls.
   */
  public Sql endingWritesWith(Consumer<SqlCall> addition) {
    return with(
        new Handling(handling.failures(), handling.ending().andThen(addition), handling.joined()));
  }

  /** Whether its statements run in a transaction that someone else ends. */
  public boolean isJoined() {
    return handling.joined();
  }

  void addEnding(SqlCall call) {
    handling.ending().accept(call);
  }

  static void rollBack(Connection connection, Throwable cause) {
    try {
      Queries.execute(connection, "ROLLBACK");
    } catch (SQLException broken) {
      cause.addSuppressed(broken);
    }
  }

  private Sql with(Handling other) {
    return new Sql(shared, connections, timeout, scheduler, channel, other);
  }

  private Sql on(Connections other, Duration limit) {
    return new Sql(shared, other, limit, scheduler, channel, Handling.PLAIN);
  }

  /** Whole statements that go in one round trip. They must be constants. */
  public SqlCall statement(String... statements) {
    SqlCall call = new SqlCall(this, List.of(statements));
    return channel == null
        ? call
        : call.bind("scheduler", scheduler).bind("channel", channel.name());
  }

  /** The scheduler that its statements are bound to. */
  public String scheduler() {
    return Objects.requireNonNull(scheduler);
  }

  public DataSource dataSource() {
    return shared.dataSource();
  }

  public String schema() {
    return shared.schema();
  }

  /** Refuses all further statements, which ends every wait for a run or a lock. */
  public void close() {
    shared.closed().set(true);
  }

  public boolean isClosed() {
    return shared.closed().get();
  }

  public Closures closures() {
    return shared.closures();
  }

  public Duration timeout() {
    return timeout;
  }

  public String qualifiedSchema() {
    return Identifiers.quote(schema());
  }

  public String text(List<String> statements) {
    return shared
        .texts()
        .computeIfAbsent(
            statements,
            parts ->
                OWN_NAME
                    .matcher(String.join(";\n", parts))
                    .replaceAll(Matcher.quoteReplacement(qualifiedSchema()) + ".$0"));
  }

  public <T> T withConnection(Connections.Work<T> work) {
    if (isClosed()) {
      throw handling
          .failures()
          .apply(
              new MusterException(
                  "this PostgresDistributeFeature is closed; close it after its last use"));
    }
    try {
      return connections.with(work);
    } catch (SQLException e) {
      throw handling.failures().apply(failure(e));
    }
  }

  /** The text with JDBC's placeholders, and the names that they stand for. Jdbi caches it. */
  static ParsedSql parse(String text) {
    return PARSER.parse(text, null);
  }

  public static MusterException failure(SQLException e) {
    if (NOT_A_QUEUE.equals(e.getSQLState())
        && e instanceof PSQLException refusal
        && refusal.getServerErrorMessage() != null) {
      return new MusterException(
          String.valueOf(refusal.getServerErrorMessage().getMessage()), Errors.withoutValues(e));
    }
    return new MusterException(
        "the database refused or did not answer: " + Errors.summary(e), Errors.withoutValues(e));
  }
}
