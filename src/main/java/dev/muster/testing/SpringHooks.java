package dev.muster.testing;

import dev.muster.internal.pool.Borrowing;
import dev.muster.internal.wiring.NodeRecipe;
import java.sql.Connection;
import javax.sql.DataSource;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.test.context.junit.jupiter.SpringExtension;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The test kit's uses of Spring, apart so that the rest loads without it. */
final class SpringHooks {
  private SpringHooks() {}

  static NodeRecipe recipe(ExtensionContext test) {
    NodeRecipe recipe =
        SpringExtension.getApplicationContext(test)
            .getBeanProvider(NodeRecipe.class)
            .getIfAvailable();
    if (recipe == null) {
      throw new IllegalStateException(
          "Muster is off in this test's context; use @SpringBootTest, with muster.name set");
    }
    return recipe;
  }

  /** Gives this thread's JdbcTemplate the connection, until the returned action is run. */
  static Runnable bind(DataSource source, Connection connection) {
    DataSource pool = Borrowing.pool(source);
    Object earlier = TransactionSynchronizationManager.unbindResourceIfPossible(pool);
    TransactionSynchronizationManager.bindResource(pool, new ConnectionHolder(connection, true));
    return () -> {
      TransactionSynchronizationManager.unbindResource(pool);
      if (earlier != null) {
        TransactionSynchronizationManager.bindResource(pool, earlier);
      }
    };
  }
}
