package dev.muster.spring;

import dev.muster.internal.transaction.PoolBudget;
import java.util.Optional;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Warns when handlers can starve the application of connections. Muster rations those that it
 * lends, but cannot see those that a handler takes through Spring, so each thread may hold one.
 */
final class HandlerThreads {
  private static final Logger LOG = LoggerFactory.getLogger(MusterAutoConfiguration.class);

  private static final int LEAST_LEFT = 2;

  private HandlerThreads() {}

  static void warnIfTooMany(int threads, DataSource pool) {
    warning(threads, PoolBudget.of(pool).sharedWithANode()).ifPresent(LOG::warn);
  }

  static Optional<String> warning(int threads, int shared) {
    return shared - threads >= LEAST_LEFT
        ? Optional.empty()
        : Optional.of(
            "muster.threads is %s, and the pool has %s connections beside those that the node keeps, so handlers can starve web requests. Raise spring.datasource.hikari.maximum-pool-size by %s or more, or lower muster.threads"
                .formatted(threads, Math.max(0, shared), threads + LEAST_LEFT - shared));
  }
}
