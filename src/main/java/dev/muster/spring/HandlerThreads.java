package dev.muster.spring;

import dev.muster.internal.transaction.PoolBudget;
import java.util.Optional;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Chooses how many handlers run at once. Muster rations the connections that it lends, but cannot
 * see those that a handler takes through Spring, so each thread may hold one.
 */
final class HandlerThreads {
  private static final Logger LOG = LoggerFactory.getLogger(MusterAutoConfiguration.class);
  private static final int USUAL = 8;
  private static final int LEAST_LEFT = 2;

  private HandlerThreads() {}

  static int choose(@Nullable Integer given, DataSource pool) {
    int shared = PoolBudget.of(pool).sharedWithANode();
    if (given != null) {
      warning(given, shared).ifPresent(LOG::warn);
      return given;
    }
    int threads = Math.max(1, Math.min(USUAL, shared / 2));
    if (threads < USUAL) {
      LOG.info(
          "Muster runs {} handlers at once, to leave the application half of the pool. For more, raise spring.datasource.hikari.maximum-pool-size or set muster.threads",
          threads);
    }
    return threads;
  }

  static Optional<String> warning(int threads, int shared) {
    return shared - threads >= LEAST_LEFT
        ? Optional.empty()
        : Optional.of(
            "muster.threads is %s, and the pool has %s connections beside those that the node keeps, so handlers can starve web requests. Raise spring.datasource.hikari.maximum-pool-size by %s or more, or lower muster.threads"
                .formatted(threads, Math.max(0, shared), threads + LEAST_LEFT - shared));
  }
}
