package dev.muster.sweep;

import dev.muster.admin.SweepLimits;
import dev.muster.internal.execute.RangePlan;
import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.store.task.SweptTableStore;
import dev.muster.internal.store.task.TableRecord;
import dev.muster.internal.transaction.TableRecords;
import dev.muster.job.Job;
import dev.muster.job.Task;
import dev.muster.job.TaskSpec;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import javax.sql.DataSource;

/**
 * Runs a sweep's own planner and handler on one thread, and chooses at random when a task splits,
 * stops or loses a batch. Each attempt gets the next of several real connections.
 */
final class ScriptedCluster {
  private static final class Queued {
    TaskSpec spec;
    String checkpoint;

    Queued(TaskSpec spec) {
      this.spec = spec;
    }
  }

  int planned;
  int splits;
  int stops;
  int refusals;

  /** Threads always seem idle, yet no split is granted, and nothing crashes. */
  boolean refusesEverySplit;

  private final Random random;
  private final List<Connection> sessions;
  private final List<Queued> queue = new ArrayList<>();
  private DataSource tables;
  private TableRecord recorded;

  ScriptedCluster(Random random, List<Connection> sessions) {
    this.random = random;
    this.sessions = sessions;
  }

  void run(Job job) throws Exception {
    tables = job.tasks().databases().orElseThrow().dataSource("db");
    job.tasks()
        .plan(
            proxy(
                RangePlan.class,
                (self, method, arguments) ->
                    switch (method.getName()) {
                      case "add" -> queue.add(new Queued((TaskSpec) arguments[0]));
                      case "clusterThreads" -> 1 + random.nextInt(6);
                      case "deferredDatabase" -> Optional.empty();
                      case "parameters" -> Map.of();
                      case "fireTime" -> Instant.EPOCH;
                      case "checkTransactions" -> null;
                      case "newRecords" -> records();
                      default -> throw new AssertionError(method);
                    }));
    planned += queue.size();
    while (!queue.isEmpty()) {
      Queued task = queue.remove(random.nextInt(queue.size()));
      Connection session = sessions.get(random.nextInt(sessions.size()));
      try {
        job.handler().handle(claim(task, session));
      } catch (Crash e) {
        stops++;
        queue.add(task);
      }
      session.rollback();
    }
  }

  /** One object is both the task and its context. */
  private Task claim(Queued task, Connection session) {
    return (Task)
        Proxy.newProxyInstance(
            Task.class.getClassLoader(),
            new Class<?>[] {Task.class, SweepContext.Source.class, SweepContext.class},
            (self, method, arguments) ->
                switch (method.getName()) {
                  case "sweepContext", "task" -> self;
                  case "walk" -> ((Callable<?>) arguments[0]).call();
                  case "records" -> records();
                  case "connection" -> tables.getConnection();
                  default -> answer(task, session, method.getName(), arguments);
                });
  }

  private TableRecords records() {
    return proxy(
        TableRecords.class,
        (self, method, arguments) ->
            switch (method.getName()) {
              case "record" -> recorded = (TableRecord) ((List<?>) arguments[1]).get(0);
              case "find" ->
                  new SweptTableStore.Entry(Optional.of(recorded), Optional.empty(), false);
              default -> throw new AssertionError(method);
            });
  }

  private Object answer(Queued task, Connection session, String call, Object[] arguments)
      throws SQLException {
    switch (call) {
      case "commitBatch" -> {
        crashSometimes();
        session.commit();
        task.checkpoint = (String) arguments[0];
        crashSometimes();
      }
      case "rollback" -> session.rollback();
      case "split" -> {
        if (refusesEverySplit || random.nextInt(4) == 0) {
          refusals++;
          return false;
        }
        task.spec = task.spec.withPayload((String) arguments[0]);
        queue.add(new Queued((TaskSpec) arguments[1]));
        splits++;
        crashSometimes();
        return true;
      }
      default -> {
        return read(task, session, call);
      }
    }
    return null;
  }

  private Object read(Queued task, Connection session, String call) {
    return switch (call) {
      case "table" -> task.spec.table().orElseThrow();
      case "name" -> task.spec.name();
      case "payload" -> task.spec.payload();
      case "lastCheckpoint" -> Optional.ofNullable(task.checkpoint);
      case "transaction", "unlabelledTransaction" -> session;
      case "transactionLabel" -> "scripted";
      case "idleThreads" -> refusesEverySplit || random.nextInt(4) == 0;
      case "shouldStop", "shouldGiveWay" -> false;
      case "parameters" -> Map.of();
      case "fireTime" -> Instant.EPOCH;
      case "runId" -> 1L;
      case "limits" -> SweepLimits.none();
      case "report", "recordVersion" -> null;
      default -> throw new AssertionError(call);
    };
  }

  private void crashSometimes() {
    if (!refusesEverySplit && random.nextInt(8) == 0) {
      throw new Crash();
    }
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private static final class Crash extends Error {
    private static final long serialVersionUID = 1L;
  }
}
