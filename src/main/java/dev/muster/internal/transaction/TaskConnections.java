package dev.muster.internal.transaction;

import dev.muster.internal.claim.Claim;
import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.pool.LentSession;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.sql.Connections;
import dev.muster.internal.store.task.BackendStore;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One claim's connections to its database. */
final class TaskConnections implements Fences.Lender {
  private static final Logger LOG = LoggerFactory.getLogger(TaskConnections.class);

  private final Claim claim;
  private final DataSource dataSource;
  private final PoolBudget budget;
  private final PoolShare share;

  /** Held while a connection is broken off or given back, so no cancel hits its next user. */
  private final ReentrantLock handover = new ReentrantLock();

  private volatile @Nullable Connection plain;
  private volatile @Nullable Connection transactional;
  private @Nullable LentTransaction transaction;
  private @Nullable LentSession plainSession;
  private boolean plainAutoCommit;
  private int plainUsers;
  private boolean broken;
  private boolean closed;

  TaskConnections(
      NodeSettings settings, Claim claim, DataSource dataSource, BooleanSupplier shouldStop) {

    this.claim = claim;
    this.dataSource = dataSource;
    this.budget = PoolBudget.of(dataSource);
    this.share = new PoolShare(budget, claim, shouldStop);
    claim.onInterrupt(() -> settings.threads("cancel").newThread(this::breakOff).start());
  }

  @Override
  public DataSource dataSource() {
    return dataSource;
  }

  @Override
  public <T> T briefly(Connections.Work<T> use) {
    admit();
    try (Connection connection = borrow(() -> Borrowing.forWork(dataSource))) {
      return use.on(connection);
    } catch (SQLException e) {
      throw unreachable(e);
    } finally {
      releaseIfUnused();
    }
  }

  /** The auto-commit connection. It goes back early if all who asked for it close it. */
  Connection connection() {
    if (plain == null) {
      admit();
      try {
        Connection connection = borrow(() -> Borrowing.forWork(dataSource));
        plain = connection;
        plainAutoCommit = connection.getAutoCommit();
        connection.setAutoCommit(true);
        plainSession = new LentSession(connection);
      } catch (SQLException e) {
        endPlain();
        throw unreachable(e);
      }
    }
    plainUsers++;
    return GuardedConnection.plain(
        Objects.requireNonNull(plain),
        Objects.requireNonNull(plainSession),
        () -> {
          if (--plainUsers == 0) {
            endPlain();
          }
        });
  }

  Connection transaction(boolean labelled) {
    begin(labelled);
    try {
      if (labelled) {
        Objects.requireNonNull(transaction).shareWithFramework();
      }
    } catch (SQLException e) {
      throw unreachable(e);
    }
    return GuardedConnection.transaction(this::unguardedTransaction, this::session);
  }

  private LentSession session() {
    begin(true);
    return Objects.requireNonNull(transaction).session();
  }

  /** The task transaction's connection, beginning one if none is open. */
  Connection unguardedTransaction() {
    return begin(true);
  }

  private Connection begin(boolean labelled) {
    if (transaction == null) {
      admit();
      try {
        transaction =
            new LentTransaction(borrow(() -> TransactionOpeners.of(dataSource).begin(dataSource)));
        adopt(transaction, labelled);
      } catch (SQLException | RuntimeException e) {
        endTransaction();
        throw e instanceof DoNotRetryException refusal ? refusal : unreachable(e);
      }
    }
    return Objects.requireNonNull(transactional);
  }

  boolean inTransaction() {
    return transaction != null;
  }

  boolean isPlainTransaction() {
    return transaction != null && transaction.isPlain();
  }

  void commit(Runnable fencedWrite) throws SQLException {
    Objects.requireNonNull(transaction).commit(fencedWrite);
  }

  void beginNext() {
    try {
      Objects.requireNonNull(transaction).beginNext();
      adopt(transaction, true);
    } catch (SQLException | RuntimeException e) {
      throw unreachable(e);
    }
  }

  /** Whether the error comes from the task transaction's connection being lost. */
  boolean wasCutOff(Throwable error) {
    return (broken || isBroken())
        && (Errors.isConnectionLoss(error) || Errors.sqlState(error).isEmpty());
  }

  /** Rolls back what is not committed. */
  void endTransaction() {
    LentTransaction open = transaction;
    broken |= isBroken();
    forget(() -> transactional = null);
    transaction = null;
    try {
      if (open != null) {
        open.close();
      }
    } catch (SQLException | RuntimeException e) {
      LOG.debug("Could not roll back; the connection is gone: {}", Errors.summary(e));
    } finally {
      releaseIfUnused();
    }
  }

  void close() {
    closed = true;
    endTransaction();
    endPlain();
  }

  private void endPlain() {
    Connection connection = plain;
    LentSession session = plainSession;
    plainSession = null;
    forget(() -> plain = null);
    try (connection) {
      if (connection != null) {
        restore(connection, session);
        connection.setAutoCommit(plainAutoCommit);
      }
    } catch (SQLException e) {
      LOG.debug("Closed a broken connection", e);
    } finally {
      releaseIfUnused();
    }
  }

  private static void restore(Connection connection, @Nullable LentSession session)
      throws SQLException {
    try {
      if (!connection.getAutoCommit() || Borrowing.isBusy(connection)) {
        connection.setAutoCommit(false); // the handler may have sent its own BEGIN
        connection.rollback();
        connection.setAutoCommit(true);
      }
      if (session != null) {
        session.restore();
        session.cleanUp();
      }
    } catch (SQLException e) {
      retire(connection);
      throw e;
    }
  }

  /** Keeps a session that could not be put right from being lent again. */
  static void retire(Connection connection) {
    try {
      connection.abort(Runnable::run);
      connection.createStatement().close(); // a pool learns of the loss from a call that fails
    } catch (SQLException e) {
      LOG.debug("Dropped a connection whose session could not be restored");
    }
  }

  private void adopt(LentTransaction begun, boolean labelled) throws SQLException {
    Connection connection = begun.open().connection();
    transactional = connection;
    begun.session();
    if (labelled && connection.isWrapperFor(PGConnection.class)) {
      BackendStore.label(connection, claim.taskUuid(), claim.key().token());
    }
  }

  /** A task with no database of its own has no other to make room for. */
  private <T> T borrow(Reachability.Borrow<T> borrow) throws SQLException {
    return claim.row().database() == null ? borrow.get() : budget.reachability().connect(borrow);
  }

  private void admit() {
    if (closed) {
      throw new IllegalStateException(
          "task "
              + Texts.quote(claim.row().name())
              + " is over; use its connections only until its handler returns");
    }
    share.acquire();
  }

  private void releaseIfUnused() {
    share.keep((plain == null ? 0 : 1) + (transaction == null ? 0 : 1));
  }

  private void forget(Runnable clear) {
    handover.lock();
    try {
      clear.run();
    } finally {
      handover.unlock();
    }
  }

  /**
   * Cancels the running statement and drops the connection. A handler that is left behind also
   * loses its place in the pool.
   */
  private void breakOff() {
    handover.lock();
    try {
      for (Connection connection : Arrays.asList(plain, transactional)) {
        if (connection != null) {
          breakOff(connection);
          if (claim.wasAbandoned()) {
            giveBack(connection);
          }
        }
      }
      if (claim.wasAbandoned()) {
        share.keep(0);
      }
    } finally {
      handover.unlock();
    }
  }

  private static void giveBack(Connection connection) {
    try {
      connection.close();
    } catch (SQLException e) {
      LOG.debug("Closed a broken connection", e);
    }
  }

  private static void breakOff(Connection connection) {
    try {
      try {
        if (connection.isWrapperFor(PGConnection.class)) {
          connection.unwrap(PGConnection.class).cancelQuery();
        }
      } finally {
        connection.abort(Runnable::run);
      }
    } catch (SQLException | RuntimeException e) {
      LOG.debug("Could not break off a connection", e);
    }
  }

  private boolean isBroken() {
    Connection connection = transactional;
    try {
      // The driver is asked too: a pool's wrapper need not close when its connection is lost.
      return transaction != null
          && (transaction.open().isBroken()
              || (connection != null
                  && !connection.isClosed()
                  && connection.isWrapperFor(PGConnection.class)
                  && connection.unwrap(PGConnection.class) instanceof Connection driver
                  && driver.isClosed()));
    } catch (SQLException e) {
      return true;
    }
  }

  private MusterException unreachable(Exception cause) {
    String database = claim.row().database();
    return new MusterException(
        "%s did not answer: %s"
            .formatted(
                database == null ? "Muster's database" : "database " + Texts.quote(database),
                Errors.summary(cause)),
        cause);
  }
}
