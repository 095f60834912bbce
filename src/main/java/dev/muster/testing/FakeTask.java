package dev.muster.testing;

import dev.muster.internal.pool.Proxies;
import dev.muster.internal.store.task.TaskResultStore;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.GuardedConnection;
import dev.muster.job.TableName;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import dev.muster.job.TaskResult;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * A hand-made task, for calling a handler with no cluster and no database. Set it up with the
 * {@code with} methods, which change it and return it, and afterwards ask what the handler did. It
 * has the limits of a real task. It cannot run a sweep's handler, which needs the cluster.
 */
public final class FakeTask implements Task {
  private final List<String> checkpoints = new ArrayList<>();
  private final Map<String, TaskSpec> added = new LinkedHashMap<>();
  private final List<String> log = new CopyOnWriteArrayList<>();
  private final Map<String, Map<String, String>> earlier = new HashMap<>();
  private TaskSpec spec;
  private @Nullable String result;
  private String job = "job";
  private Map<String, String> parameters = Map.of();
  private Instant fireTime = Instant.EPOCH;
  private long id = 1;
  private @Nullable String key;
  private @Nullable String group;
  private int attempt = 1;
  private int checkpointsUntilStop = Integer.MAX_VALUE;
  private @Nullable String checkpoint;
  private @Nullable Connection connection;
  private @Nullable DataSource springSource;
  private @Nullable Runnable unbind;
  private boolean handling;
  private @Nullable Instant suspendedUntil;
  private volatile boolean stopping;
  private volatile long done;
  private volatile long total;

  private FakeTask(TaskSpec spec) {
    this.spec = spec;
  }

  /** The first attempt at a task of run 1 of the job {@code job}, which fired at the epoch. */
  public static FakeTask named(String name) {
    return of(TaskSpec.named(name));
  }

  /** The same for a task with a database, a schema or a table. */
  public static FakeTask of(TaskSpec task) {
    return new FakeTask(Checks.given("task", task));
  }

  /** Sets the payload. */
  public FakeTask withPayload(String payload) {
    spec = spec.withPayload(payload);
    return this;
  }

  /** Sets the task's id, which is 1 by default. */
  public FakeTask withId(long number) {
    id = number;
    return this;
  }

  /** Makes it a queued task with this key, which is then its name too. */
  public FakeTask withKey(String key) {
    this.key = Checks.exactName("key", key, Checks.MAX_TASK_NAME);
    return this;
  }

  /** Makes it a queued task of this group. */
  public FakeTask withGroup(String group) {
    this.group = Checks.exactName("group", group, Checks.MAX_TASK_NAME);
    return this;
  }

  /** Sets the job's name. */
  public FakeTask withJob(String name) {
    job = Checks.name("job name", name);
    return this;
  }

  /** Sets one of the run's parameters. */
  public FakeTask withParameter(String name, String value) {
    Map<String, String> all = new HashMap<>(parameters);
    all.put(name, value);
    parameters = Checks.parameters(all);
    return this;
  }

  /** Sets the run's firing. */
  public FakeTask withFireTime(Instant time) {
    fireTime = Checks.instant("fire time", time);
    return this;
  }

  /** Sets the attempt, and the token with it. */
  public FakeTask withAttempt(int number) {
    attempt = Checks.between("attempt", number, 1, Integer.MAX_VALUE);
    return this;
  }

  /** Sets the checkpoint that an earlier attempt saved. */
  public FakeTask withLastCheckpoint(String text) {
    checkpoint = Checks.text("the checkpoint", text);
    return this;
  }

  /**
   * Gives {@link #connection} and {@link #transaction} this connection. The task neither commits
   * nor closes it, and {@link #transaction} refuses {@code commit} as a real one does.
   */
  public FakeTask withConnection(Connection given) {
    connection = Checks.given("connection", given);
    return this;
  }

  /**
   * The same, and once the handler has called {@link #transaction}, Spring's {@code JdbcTemplate}
   * on that data source uses the connection too. Call the handler through {@link #runWith}.
   */
  public FakeTask withConnection(Connection given, DataSource dataSource) {
    springSource = Checks.given("dataSource", dataSource);
    return withConnection(given);
  }

  /** Calls the handler with this task, and afterwards leaves nothing bound to the thread. */
  public void runWith(TaskHandler handler) throws Exception {
    handling = true;
    try {
      handler.handle(this);
    } finally {
      handling = false;
      if (unbind != null) {
        unbind.run();
        unbind = null;
      }
    }
  }

  /** Makes {@link #shouldStop} true after that many more checkpoints; with 0, at once. */
  public FakeTask withStopAfterCheckpoints(int count) {
    checkpointsUntilStop = Checks.between("checkpoints", count, 0, Integer.MAX_VALUE);
    stopping = count == 0;
    return this;
  }

  /** The checkpoints that the handler saved, in order. */
  public List<String> checkpoints() {
    return List.copyOf(checkpoints);
  }

  /** The lines that the handler gave to {@link #log}, in order. */
  public List<String> logLines() {
    return List.copyOf(log);
  }

  /** The tasks that the handler added, each name once. */
  public List<TaskSpec> addedTasks() {
    return List.copyOf(added.values());
  }

  /** What the handler gave to {@link #suspendUntil}. */
  public Optional<Instant> suspendedUntil() {
    return Optional.ofNullable(suspendedUntil);
  }

  /** The first figure of the last {@link #progress}, or 0. */
  public long progressDone() {
    return done;
  }

  /** The second figure of the last {@link #progress}, or 0. */
  public long progressTotal() {
    return total;
  }

  /** As if that earlier step's task of this task's name had left the text. */
  public FakeTask withResultOf(String step, String text) {
    return withResultOf(step, name(), text);
  }

  /** As if that task of an earlier step had left the text. Call it once for each task. */
  public FakeTask withResultOf(String step, String task, String text) {
    earlier
        .computeIfAbsent(Checks.name("step name", step), any -> new LinkedHashMap<>())
        .put(TaskSpec.named(task).name(), Checks.text("the result", text, Checks.MAX_RESULT_BYTES));
    return this;
  }

  /** What the handler left as its result. */
  public Optional<String> result() {
    return Optional.ofNullable(result);
  }

  @Override
  public void result(String text) {
    result = Checks.text("the result", text, Checks.MAX_RESULT_BYTES);
  }

  @Override
  public Optional<String> resultOf(String step) {
    List<TaskResult> all = results(step).toList();
    return all.stream()
        .filter(left -> all.size() == 1 || left.task().equals(name()))
        .map(TaskResult::text)
        .findFirst();
  }

  @Override
  public Stream<TaskResult> results(String step) {
    return earlier.getOrDefault(Checks.name("step name", step), Map.of()).entrySet().stream()
        .map(left -> new TaskResultStore.Left(left.getKey(), left.getValue()));
  }

  @Override
  public String job() {
    return job;
  }

  @Override
  public long runId() {
    return 1;
  }

  @Override
  public long runNumber() {
    return 1;
  }

  @Override
  public Instant fireTime() {
    return fireTime;
  }

  @Override
  public Map<String, String> parameters() {
    return parameters;
  }

  @Override
  public String name() {
    return key().orElse(spec.name());
  }

  @Override
  public long id() {
    return id;
  }

  @Override
  public Optional<String> key() {
    return Optional.ofNullable(key);
  }

  @Override
  public Optional<String> group() {
    return Optional.ofNullable(group);
  }

  @Override
  public Optional<String> payload() {
    return spec.payload();
  }

  @Override
  public int attempt() {
    return attempt;
  }

  @Override
  public long token() {
    return attempt;
  }

  @Override
  public String node() {
    return "node-1";
  }

  @Override
  public Optional<String> database() {
    return spec.database();
  }

  @Override
  public Optional<String> schema() {
    return spec.schema();
  }

  @Override
  public TableName table() {
    return spec.table()
        .orElseThrow(() -> lacks("table", "use FakeTask.of(TaskSpec.named(...).withTable(...))"));
  }

  @Override
  public Connection connection() {
    return lend(false);
  }

  @Override
  public Connection transaction() {
    Connection lent = lend(true);
    if (springSource != null && unbind == null) {
      if (!handling) {
        throw new IllegalStateException(
            this
                + " shares its connection with Spring; call the handler with task.runWith(handler)");
      }
      unbind = SpringHooks.bind(springSource, lent);
    }
    return lent;
  }

  @Override
  public boolean shouldStop() {
    return stopping;
  }

  @Override
  public void progress(long done, long total) {
    this.done = Math.max(0, done);
    this.total = Math.max(0, total);
  }

  @Override
  public void log(String line) {
    log.add(String.valueOf(line));
  }

  @Override
  public void checkpoint(String text) {
    checkpoint = Checks.text("the checkpoint", text);
    checkpoints.add(text);
    stopping = --checkpointsUntilStop <= 0;
  }

  @Override
  public Optional<String> lastCheckpoint() {
    return Optional.ofNullable(checkpoint);
  }

  @Override
  public void suspendUntil(Instant instant) {
    suspendedUntil = Checks.instant("suspendUntil", instant);
  }

  @Override
  public void suspendFor(Duration delay) {
    suspendUntil(Instant.now().plus(Checks.atLeast("suspendFor", delay, Duration.ZERO)));
  }

  @Override
  public void addTask(TaskSpec task) {
    added.putIfAbsent(Checks.given("task", task).name(), task);
  }

  @Override
  public String toString() {
    return "task " + Texts.quote(name()) + " of job " + Texts.quote(job);
  }

  /** It ignores {@code close}, and as a task transaction it refuses whatever would end one. */
  private Connection lend(boolean transaction) {
    Connection given = connection;
    if (given == null) {
      throw lacks("connection", "call withConnection(...), or test with MusterExtension");
    }
    return Proxies.of(
        Connection.class,
        (method, arguments) -> {
          if (transaction) {
            GuardedConnection.refuseEnding(method.getName(), arguments);
          }
          return method.getName().equals("close")
              ? null
              : Proxies.forward(given, method, arguments);
        });
  }

  private IllegalStateException lacks(String what, String fix) {
    return new IllegalStateException(this + " has no " + what + "; " + fix);
  }
}
