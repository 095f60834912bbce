package dev.muster.chaos;

import dev.muster.PostgresDistributeFeature;
import dev.muster.admin.Admin;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.PostgresServer;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.fixture.TestPostgres;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import javax.sql.DataSource;

/** The PostgreSQL under a chaos run, perhaps with a synchronous standby, and its two databases. */
final class Servers implements AutoCloseable {
  static final String NODE_PASSWORD = UUID.randomUUID().toString();

  private final List<PostgresServer> all = new CopyOnWriteArrayList<>();
  private volatile int primary;

  Servers(boolean withStandby) {
    PostgresServer first = TestPostgres.startPrivate(Map.of("shared_buffers", "32MB"));
    all.add(first);
    execute("postgres", "CREATE DATABASE own");
    execute("postgres", "CREATE DATABASE remote");
    try (var distribute = PostgresDistributeFeature.builder(source("own")).build()) {
      distribute.migrate();
    }
    execute("postgres", "CREATE ROLE node LOGIN PASSWORD '" + NODE_PASSWORD + "'");
    String work = script("work.sql") + script("altered.sql");
    execute("own", work + script("ledger.sql") + script("grants.sql"));
    execute("remote", work + script("grants.sql"));
    if (withStandby) {
      all.add(first.startStandby());
      first.set("synchronous_standby_names", "*").reload();
      TestCluster.await(
          "a synchronous standby",
          () ->
              !query("own", "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'")
                  .isEmpty());
    }
  }

  List<String> urls() {
    return all.stream().map(PostgresServer::url).toList();
  }

  /** The primary's place in {@link #urls}. */
  int primary() {
    return primary;
  }

  synchronized void crash(Duration downtime) throws InterruptedException {
    all.get(primary).stop();
    Thread.sleep(downtime.toMillis());
    all.get(primary).start();
  }

  /** False if no standby is left. */
  synchronized boolean failOver() {
    if (primary + 1 == all.size()) {
      return false;
    }
    all.get(primary).stop();
    all.get(primary + 1).promote();
    primary = primary + 1;
    return true;
  }

  /** Each row as its columns with spaces between. It waits out a crash. */
  synchronized List<String> query(String database, String sql) {
    try (Connection connection = source(database).getConnection();
        Statement statement = connection.createStatement()) {
      List<String> rows = new ArrayList<>();
      boolean found = statement.execute(sql);
      while (!found && statement.getUpdateCount() >= 0) {
        found = statement.getMoreResults();
      }
      ResultSet result = statement.getResultSet();
      while (result != null && result.next()) {
        List<String> columns = new ArrayList<>();
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
          columns.add(result.getString(i));
        }
        rows.add(String.join(" ", columns));
      }
      return rows;
    } catch (SQLException e) {
      throw new IllegalStateException(sql, e);
    }
  }

  /** An operator's call, which waits out a crash too. */
  synchronized <T> T administer(Function<Admin, T> call) {
    try (var distribute = PostgresDistributeFeature.builder(source("own")).build()) {
      return call.apply(distribute.admin(ChaosNode.SCHEDULER));
    }
  }

  @Override
  public void close() {
    all.forEach(PostgresServer::close);
  }

  private void execute(String database, String sql) {
    query(database, sql);
  }

  DataSource source(String database) {
    return TestDatabase.dataSource(JdbcUrls.withDatabase(all.get(primary).url(), database));
  }

  private static String script(String name) {
    try (InputStream in = Servers.class.getResourceAsStream(name)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
