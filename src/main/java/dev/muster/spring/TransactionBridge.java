package dev.muster.spring;

import dev.muster.internal.transaction.TransactionOpeners;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import javax.sql.DataSource;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;

/**
 * Hands each pool's task transactions to the transaction manager that the application has for it.
 */
final class TransactionBridge implements SmartInitializingSingleton, AutoCloseable {
  private final ObjectProvider<PlatformTransactionManager> managers;
  private final List<Runnable> registered = new ArrayList<>();
  private final IdentityHashMap<DataSource, List<PlatformTransactionManager>> byPool =
      new IdentityHashMap<>();

  TransactionBridge(ObjectProvider<PlatformTransactionManager> managers) {
    this.managers = managers;
  }

  @Override
  public void afterSingletonsInstantiated() {
    // JPA's manager comes first, because JdbcTemplate joins it too, and not the other way round.
    managers
        .orderedStream()
        .sorted(Comparator.comparing(manager -> manager instanceof DataSourceTransactionManager))
        .forEach(this::add);
    byPool.forEach(
        (pool, own) ->
            registered.add(TransactionOpeners.register(pool, new SpringTransactions(pool, own))));
  }

  @Override
  public void close() {
    registered.forEach(Runnable::run);
  }

  /**
   * The managers for JDBC, JPA and Hibernate all have this property, but share no type that does.
   */
  private void add(PlatformTransactionManager manager) {
    BeanWrapper bean = PropertyAccessorFactory.forBeanPropertyAccess(manager);
    if (bean.isReadableProperty("dataSource")
        && bean.getPropertyValue("dataSource") instanceof DataSource pool) {
      byPool.computeIfAbsent(pool, key -> new ArrayList<>()).add(manager);
    }
  }
}
