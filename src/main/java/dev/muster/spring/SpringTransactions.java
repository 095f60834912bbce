package dev.muster.spring;

import dev.muster.internal.transaction.Transactions;
import dev.muster.job.DoNotRetryException;
import java.sql.Connection;
import java.util.List;
import java.util.Optional;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * One pool's transactions, as its Spring transaction managers see them. The first opens Muster's.
 */
final class SpringTransactions implements Transactions {
  private static final TransactionDefinition JOIN =
      new DefaultTransactionDefinition(TransactionDefinition.PROPAGATION_MANDATORY);

  private final DataSource pool;
  private final List<PlatformTransactionManager> managers;

  SpringTransactions(DataSource pool, List<PlatformTransactionManager> managers) {
    this.pool = pool;
    this.managers = List.copyOf(managers);
  }

  @Override
  public Open begin(DataSource dataSource) {
    // It would outlive the enclosing one, and Spring unwinds transactions strictly inside out.
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      throw new DoNotRetryException(
          "a task transaction cannot begin inside a @Transactional method; call task.transaction() before that method, or set @ScheduledJob(transactional = true) or @QueueJob(transactional = true)");
    }
    var transaction = new SpringTaskTransaction(managers.get(0), pool);
    transaction.beginNext();
    return transaction;
  }

  @Override
  public Optional<Connection> current() {
    // Synchronization is over by the time that an AFTER_COMMIT listener runs.
    return TransactionSynchronizationManager.isSynchronizationActive()
            && TransactionSynchronizationManager.getResource(pool)
                instanceof ConnectionHolder holder
            && managers.stream().anyMatch(SpringTransactions::hasTransaction)
        ? Optional.of(holder.getConnection())
        : Optional.empty();
  }

  /** A connection is also bound to the thread when it was used in another pool's transaction. */
  private static boolean hasTransaction(PlatformTransactionManager manager) {
    try {
      manager.commit(manager.getTransaction(JOIN));
      return true;
    } catch (IllegalTransactionStateException none) {
      return false;
    }
  }
}
