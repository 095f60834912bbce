package dev.muster.internal.pool;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.HikariPoolMXBean;
import com.zaxxer.hikari.SQLExceptionOverride;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Renews all of Muster's own pool when one connection is lost, since the others have usually gone
 * with it. HikariCP would find them out one by one, and log a stack trace for each.
 */
final class QuietEviction implements SQLExceptionOverride {

  private volatile @Nullable HikariPoolMXBean pool;

  void watch(HikariDataSource started) {
    pool = started.getHikariPoolMXBean();
  }

  @java.lang.Override
  public Override adjudicate(SQLException error) {
    HikariPoolMXBean watched = pool;
    // Read-only: after a failover this server is a standby, and a new connection finds the primary.
    if (watched == null
        || !(Errors.isConnectionLoss(error)
            || SqlStates.READ_ONLY_TRANSACTION.equals(error.getSQLState()))) {
      return Override.CONTINUE_EVICT;
    }
    watched.softEvictConnections();
    return Override.DO_NOT_EVICT;
  }
}
