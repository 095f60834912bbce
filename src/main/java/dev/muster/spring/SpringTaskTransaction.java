package dev.muster.spring;

import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.transaction.Transactions;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A task transaction that a Spring transaction manager opens, so that JdbcTemplate and JPA join it.
 */
final class SpringTaskTransaction implements Transactions.Open {
  private static final Logger LOG = LoggerFactory.getLogger(SpringTaskTransaction.class);

  /** SQLSTATE for "transaction rollback": the task has failed, and nothing is in doubt. */
  private final PlatformTransactionManager manager;

  private final DataSource pool;
  private @Nullable TransactionStatus status;
  private @Nullable Connection connection;

  SpringTaskTransaction(PlatformTransactionManager manager, DataSource pool) {
    this.manager = manager;
    this.pool = pool;
  }

  @Override
  public Connection connection() {
    return Objects.requireNonNull(connection);
  }

  @Override
  public void beginNext() {
    connection = null;
    status = manager.getTransaction(TransactionDefinition.withDefaults());
    if (!(TransactionSynchronizationManager.getResource(pool) instanceof ConnectionHolder holder)
        || !TransactionSynchronizationManager.isSynchronizationActive()) {
      close();
      throw new DoNotRetryException(
          manager.getClass().getName()
              + " does not share its JDBC connection; give it a JpaDialect such as HibernateJpaDialect, and leave its transaction synchronization on");
    }
    connection = holder.getConnection();
  }

  @Override
  public void commit() throws SQLException {
    commit(() -> {}, () -> {});
  }

  @Override
  public void commit(Runnable fencedWrite, Runnable afterCommit) throws SQLException {
    TransactionStatus open = Objects.requireNonNull(status);
    var last = new LastStep(open, fencedWrite, afterCommit);
    try {
      requireCommittable(open);
      TransactionSynchronizationManager.registerSynchronization(last);
      manager.commit(open);
    } catch (RuntimeException e) {
      if (last.committed) {
        LOG.warn(
            "A task transaction committed, and then an afterCommit callback failed: {}",
            Errors.summary(e));
      } else if (last.fencing || !Errors.sqlState(e).isEmpty()) {
        throw e;
      } else {
        throw new SQLException(Errors.summary(e), SqlStates.TRANSACTION_ROLLBACK, e);
      }
    }
    if (!last.committed) {
      throw new SQLException(
          "the transaction manager rolled the transaction back", SqlStates.TRANSACTION_ROLLBACK);
    }
  }

  @Override
  public boolean isActive() {
    return status != null && !status.isCompleted() && connection != null;
  }

  @Override
  public boolean isBroken() {
    return isActive() && Transactions.Open.super.isBroken();
  }

  @Override
  public void close() {
    if (status != null && !status.isCompleted()) {
      manager.rollback(status);
    }
  }

  /** Asked to commit such a transaction, a manager may roll it back and say nothing. */
  private static void requireCommittable(TransactionStatus status) {
    if (status.isRollbackOnly()) {
      throw new IllegalStateException(
          "the transaction is marked rollback-only, as happens when the handler catches what a @Transactional method threw; let that propagate, or give the method REQUIRES_NEW");
    }
  }

  /** Registered last, so it follows the application's own beforeCommit callbacks. */
  private static final class LastStep implements TransactionSynchronization {
    private final TransactionStatus status;
    private final Runnable fencedWrite;
    private final Runnable afterCommit;
    private boolean fencing;
    private boolean committed;

    LastStep(TransactionStatus status, Runnable fencedWrite, Runnable afterCommit) {
      this.afterCommit = afterCommit;
      this.status = status;
      this.fencedWrite = fencedWrite;
    }

    @Override
    public void beforeCommit(boolean readOnly) {
      status.flush();
      requireCommittable(status);
      fencing = true;
      fencedWrite.run();
    }

    @Override
    public void afterCompletion(int outcome) {
      committed = fencing && outcome == STATUS_COMMITTED;
      if (committed) {
        afterCommit.run();
      }
    }
  }
}
