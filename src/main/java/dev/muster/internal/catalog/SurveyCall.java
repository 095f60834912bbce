package dev.muster.internal.catalog;

import static java.util.Objects.requireNonNull;

import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A survey's question to one database, on a thread of its own since JDBC connects unbounded. */
final class SurveyCall<T> {
  private static final Logger LOG = LoggerFactory.getLogger(SurveyCall.class);

  private final String database;
  private final DataSource dataSource;
  private final Duration timeout;
  private final Survey.Question<T> question;
  private final long startedAt = System.nanoTime();

  private @Nullable Thread thread;
  private @Nullable Connection connection;
  private @Nullable T answer;
  private @Nullable Throwable failure;
  private boolean connected;
  private boolean abandoned;

  SurveyCall(
      String database, DataSource dataSource, Duration timeout, Survey.Question<T> question) {
    this.database = database;
    this.dataSource = dataSource;
    this.timeout = timeout;
    this.question = question;
  }

  void start(Runnable onEnd) {
    thread =
        new Thread(
            () -> {
              call();
              onEnd.run();
            },
            "muster-catalog-" + database);
    thread.setDaemon(true);
    thread.start();
  }

  /** Enters the outcome in the survey, or returns false if there is none yet. */
  synchronized boolean settle(Survey<T> survey) {
    if (answer != null) {
      survey.answers().put(database, answer);
    } else if (failure != null) {
      survey.failures().put(database, failure);
    } else if (!connected && System.nanoTime() - startedAt > timeout.toNanos()) {
      String problem = "it gave no connection within " + Texts.duration(timeout);
      survey
          .failures()
          .put(database, new SQLTimeoutException(problem, SqlStates.UNABLE_TO_CONNECT));
      abandon();
    } else {
      return false;
    }
    return true;
  }

  synchronized void abandon() {
    abandoned = true;
    requireNonNull(thread).interrupt();
    if (connection != null) {
      try {
        connection.abort(Runnable::run);
      } catch (SQLException e) {
        LOG.debug("Could not abort a connection to {}", Texts.quote(database), e);
      }
    }
  }

  /** Waits for the thread. One that a driver holds in its connect ends when the driver gives up. */
  void join(long deadline) {
    try {
      TimeUnit.NANOSECONDS.timedJoin(requireNonNull(thread), deadline - System.nanoTime());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void call() {
    T result = null;
    Throwable error = null;
    try (Connection opened = Borrowing.briefly(dataSource)) {
      try {
        result = hold(opened) ? ask(opened) : null;
      } finally {
        hold(null);
      }
    } catch (SQLException | RuntimeException | Error e) {
      error = e;
    }
    synchronized (this) {
      answer = result;
      failure = error;
    }
  }

  private synchronized boolean hold(@Nullable Connection opened) {
    connection = opened;
    connected = true;
    return !abandoned;
  }

  private T ask(Connection opened) throws SQLException {
    boolean autoCommit = opened.getAutoCommit();
    int networkTimeout = opened.getNetworkTimeout();
    opened.setNetworkTimeout(Runnable::run, (int) Math.min(timeout.toMillis(), Integer.MAX_VALUE));
    try {
      opened.setAutoCommit(true);
      return question.ask(database, opened);
    } finally {
      if (!opened.isClosed()) {
        if (!opened.getAutoCommit()) {
          opened.rollback();
        }
        opened.setAutoCommit(autoCommit);
        opened.setNetworkTimeout(Runnable::run, networkTimeout);
      }
    }
  }
}
