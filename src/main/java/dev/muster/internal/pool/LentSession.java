package dev.muster.internal.pool;

import static dev.muster.internal.pool.ServerSettings.assign;
import static dev.muster.internal.pool.ServerSettings.execute;
import static dev.muster.internal.pool.ServerSettings.show;
import static dev.muster.internal.pool.SessionUse.PATH;
import static dev.muster.internal.pool.SessionUse.ROLE;
import static dev.muster.internal.pool.SessionUse.USER;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.postgresql.PGConnection;

/**
 * A session while a handler has it. A setting's value is noted just before the handler first
 * touches it, so a handler that touches none costs no round trip.
 */
public final class LentSession {
  private final Connection connection;
  private final boolean postgres;
  private final boolean cameIdle;
  private final Map<String, String> initial;
  private final Map<String, String> original = new HashMap<>();
  private final Set<String> cleanUps = new LinkedHashSet<>();
  private final Map<String, Step> driverUndo = new LinkedHashMap<>();
  private Map<String, String> atCommit = Map.of();
  private Map<String, String> carried = Map.of();
  private boolean setForSession;
  private boolean watchesAll;

  private interface Step {
    void run() throws SQLException;
  }

  /** Call it before anything is sent on the connection. */
  public LentSession(Connection connection) throws SQLException {
    this.connection = connection;
    this.postgres = connection.isWrapperFor(PGConnection.class);
    this.cameIdle = !Borrowing.isBusy(connection);
    this.initial = postgres ? ServerSettings.initial(connection) : Map.of();
  }

  /** The session of the transaction after a checkpoint, with what the handler had set. */
  public LentSession next(Connection following) throws SQLException {
    var next = new LentSession(following);
    next.setForSession = setForSession;
    next.watchesAll = watchesAll;
    next.cleanUps.addAll(cleanUps);
    next.driverUndo.putAll(following == connection ? driverUndo : Map.of());
    next.watch(original.keySet());
    execute(following, assign("SET", carried));
    return next;
  }

  /** Called before the handler's SQL is prepared or run. */
  public void beforeSql(String sql) throws SQLException {
    if (postgres) {
      SessionUse use = SessionUse.of(sql);
      setForSession |= use.outlivesCommit();
      cleanUps.addAll(use.cleanUps());
      watch(use.settings());
    }
  }

  /** Called before the handler calls that method of the connection. */
  public void beforeCall(String method) throws SQLException {
    if (postgres && (method.equals("setSchema") || method.equals("setClientInfo"))) {
      beforeSql(method.equals("setSchema") ? "SET search_path" : "SET application_name");
    } else if (method.startsWith("set") && !driverUndo.containsKey(method)) {
      driverUndo.put(method, undo(method));
    }
  }

  /** For a connection that a framework also uses, where Muster does not see the SQL. */
  public void watchRoleAndPath() throws SQLException {
    watch(Set.of(ROLE));
  }

  public boolean isWatched() {
    return !original.isEmpty();
  }

  /**
   * Makes Muster's write under the role that the connection came with, and leaves the handler's for
   * the deferred triggers. Returns whether any setting has changed.
   */
  public boolean fence(Runnable write) throws SQLException {
    atCommit = isWatched() ? current() : Map.of();
    boolean otherRole = !identity(atCommit).equals(identity(original));
    execute(connection, otherRole ? assign("SET LOCAL", identity(original)) : "");
    write.run();
    execute(connection, otherRole ? assign("SET LOCAL", identity(atCommit)) : "");
    return !atCommit.equals(original);
  }

  /** Commits, and opens an empty transaction so that a pooler cannot lend the session yet. */
  public void commitAndHold() throws SQLException {
    // Under autosave, the driver goes on to release the savepoint that it had set.
    execute(connection, "COMMIT AND CHAIN; SAVEPOINT pgjdbc_autosave");
  }

  /**
   * For a commit that is not Muster's to send. Behind a pooler the session is gone after it, so the
   * handler's settings are made local now. Returns false if {@link #restore} must follow it.
   */
  public boolean restoreAtCommit() throws SQLException {
    if (!ServerSettings.isBehindPooler(connection)) {
      return false;
    }
    Map<String, String> changed = changed(atCommit);
    execute(connection, reset(changed) + assign("SET LOCAL", changed));
    carried = setForSession ? changed : Map.of();
    return true;
  }

  /** Puts the settings back, once the handler's transaction is over. The caller commits that. */
  public void restore() throws SQLException {
    if (isWatched()) {
      Map<String, String> left = changed(current());
      if (!cameIdle && !atCommit.isEmpty()) {
        // What the lender had set for that transaction alone has ended, and must not come back.
        left.entrySet().retainAll(atCommit.entrySet());
      }
      execute(connection, reset(left));
      carried = left;
    }
  }

  /** Drops what the handler left beside settings, when no transaction of its own is open. */
  public void cleanUp() throws SQLException {
    if (!cleanUps.isEmpty()) {
      execute(connection, String.join(";", cleanUps));
      if (!connection.getAutoCommit()) {
        connection.commit();
      }
    }
    for (Step undo : driverUndo.values()) {
      undo.run();
    }
  }

  public boolean needsCleanUp() {
    return !cleanUps.isEmpty() || !driverUndo.isEmpty();
  }

  private void watch(Set<String> names) throws SQLException {
    if (postgres && !names.isEmpty() && !isWatched()) {
      original.putAll(show(connection, List.of(USER, ROLE, PATH)));
    }
    for (String name : names) {
      if (name.equals(SessionUse.ALL)) {
        watchesAll = true;
        initial.forEach(original::putIfAbsent);
      } else if (name.matches("\\w+(\\.\\w+)+") && !original.containsKey(name)) {
        original.put(name, ServerSettings.showCustom(connection, name));
      } else if (initial.containsKey(name)) {
        // Not its value now, which a SET LOCAL such as a sweep's own timeouts may be hiding.
        original.putIfAbsent(name, initial.get(name));
      }
    }
  }

  /** SHOW ALL leaves out what the handler's role may not see, where SHOW would fail. */
  private Map<String, String> current() throws SQLException {
    Map<String, String> values = watchesAll ? ServerSettings.all(connection) : new HashMap<>();
    values.keySet().retainAll(original.keySet());
    values.putAll(
        show(
            connection,
            original.keySet().stream()
                .filter(name -> !watchesAll || !initial.containsKey(name))
                .toList()));
    return values;
  }

  private Map<String, String> changed(Map<String, String> values) {
    Map<String, String> changed = new HashMap<>(values);
    changed.entrySet().removeAll(original.entrySet());
    if (changed.containsKey(USER)) {
      changed.putAll(identity(values));
    }
    return changed;
  }

  /** The role goes back first, since the handler's may not be allowed to set the rest. */
  private String reset(Map<String, String> changed) {
    Map<String, String> back = new HashMap<>(original);
    back.keySet().retainAll(changed.keySet());
    Map<String, String> identity = identity(back);
    back.keySet().removeAll(identity.keySet());
    return assign("SET", identity) + assign("SET", back);
  }

  private static Map<String, String> identity(Map<String, String> values) {
    Map<String, String> identity = new HashMap<>(values);
    identity.keySet().retainAll(Set.of(USER, ROLE));
    return identity;
  }

  private Step undo(String setter) throws SQLException {
    return switch (setter) {
      case "setReadOnly" -> back(connection.isReadOnly(), connection::setReadOnly);
      case "setHoldability" -> back(connection.getHoldability(), connection::setHoldability);
      case "setCatalog" -> back(connection.getCatalog(), connection::setCatalog);
      case "setSchema" -> back(connection.getSchema(), connection::setSchema);
      case "setTransactionIsolation" ->
          back(connection.getTransactionIsolation(), connection::setTransactionIsolation);
      case "setNetworkTimeout" ->
          back(
              connection.getNetworkTimeout(),
              was -> connection.setNetworkTimeout(Runnable::run, was));
      default -> () -> {};
    };
  }

  private interface Setter<T> {
    void set(T value) throws SQLException;
  }

  private static <T> Step back(T value, Setter<T> setter) {
    return () -> setter.set(value);
  }
}
