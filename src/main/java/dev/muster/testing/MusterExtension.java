package dev.muster.testing;

import dev.muster.DistributeFeature;
import dev.muster.ManagerBuilder;
import dev.muster.admin.Admin;
import dev.muster.admin.TaskInfo;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.Job;
import dev.muster.job.Run;
import dev.muster.job.RunResult;
import dev.muster.job.Task;
import dev.muster.queue.TaskQueue;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.postgresql.Driver;
import org.postgresql.ds.PGSimpleDataSource;

/**
 * Gives each test a cluster in a schema of its own, which is dropped afterwards. Keep it in a field
 * with {@code @RegisterExtension}, and call {@link #start} with the jobs.
 *
 * <p>The cluster has two nodes of two threads each, and needs ten connections.
 */
public final class MusterExtension implements BeforeEachCallback, AfterEachCallback {

  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private final Function<ExtensionContext, ThrowawayCluster> opener;
  private int size = 2;
  private UnaryOperator<ManagerBuilder> settings = UnaryOperator.identity();
  private volatile @Nullable ThrowawayCluster cluster;

  private MusterExtension(Function<ExtensionContext, ThrowawayCluster> opener) {
    this.opener = opener;
  }

  /**
   * For a Spring test. The nodes have the context's jobs, wrappers and listeners, and its {@code
   * Admin} reaches them. The test must set {@code muster.trigger-only=true}, and a {@code
   * muster.schema} that starts with {@code muster_test}, since that schema is emptied.
   */
  public static MusterExtension inSpring() {
    return new MusterExtension(test -> ThrowawayCluster.of(SpringHooks.recipe(test)));
  }

  /** On the PostgreSQL that the supplier gives, which is asked before each test. */
  public static MusterExtension on(Supplier<? extends DataSource> database) {
    Checks.given("database", database);
    return new MusterExtension(
        test -> new ThrowawayCluster(Checks.given("the supplied DataSource", database.get())));
  }

  /** On the PostgreSQL at a JDBC URL with credentials. */
  public static MusterExtension on(String jdbcUrl) {
    if (!Checks.given("the JDBC URL", jdbcUrl).strip().startsWith("jdbc:postgresql:")
        || Driver.parseURL(jdbcUrl.strip(), null) == null) {
      throw new IllegalArgumentException(
          "the JDBC URL is not PostgreSQL's; write jdbc:postgresql://host:port/database?user=name&password=secret");
    }
    var source = new PGSimpleDataSource();
    source.setUrl(jdbcUrl.strip());
    return on(() -> source);
  }

  /** Sets the number of nodes, from 2 to 20. */
  public MusterExtension nodes(int count) {
    requireNotStarted("nodes");
    size = Checks.between("nodes", count, 2, 20);
    return this;
  }

  /** Changes each node's builder, for its threads, wrappers or listeners. */
  public MusterExtension configure(UnaryOperator<ManagerBuilder> change) {
    requireNotStarted("configure");
    settings = Checks.given("change", change);
    return this;
  }

  /** Starts the nodes, each with all of these jobs, and under {@link #inSpring} the context's. */
  public void start(Job... jobs) {
    cluster().start(size, settings, List.of(jobs));
  }

  /**
   * Runs the job's next firing now, and waits for its result. The tasks see that firing as their
   * {@link Task#fireTime}, and each call takes the firing after the last.
   */
  public RunResult fire(String job) {
    return await(cluster().fire(job, null));
  }

  /** Runs that firing now, and waits. If it has run before, this returns the same result. */
  public RunResult fire(String job, Instant firing) {
    return await(cluster().fire(job, Checks.instant("firing", firing)));
  }

  /** Triggers the job, and waits for its result. */
  public RunResult run(String job) {
    return await(admin().trigger(job));
  }

  /**
   * What the tasks of a workflow's step, or of a plain job, left in that run, by their names.
   *
   * @throws AssertionError if the run has no step or job of that name
   */
  public Map<String, String> results(RunResult run, String step) {
    OptionalLong id =
        run.job().equals(step)
            ? OptionalLong.of(run.runId())
            : admin().steps(run.runId()).stream()
                .filter(found -> found.name().equals(step))
                .findFirst()
                .orElseThrow(
                    () ->
                        new AssertionError(
                            "job " + Texts.quote(run.job()) + " has no step " + Texts.quote(step)))
                .runId();
    Map<String, String> results = new LinkedHashMap<>();
    id.ifPresent(
        own -> admin().results(own).forEach(left -> results.put(left.task(), left.text())));
    return results;
  }

  /**
   * Waits for a run's result.
   *
   * @throws AssertionError if the run is not over in a minute
   */
  public RunResult await(Run run) {
    return run.await(PATIENCE)
        .orElseThrow(
            () ->
                new AssertionError(
                    run + " is still " + run.state() + " after " + Texts.duration(PATIENCE)));
  }

  /**
   * The payloads of the queue's tasks, in order, whether or not they have run. Cancelled tasks are
   * left out. No node need have the queue.
   */
  public <T> List<T> enqueued(TaskQueue<T> queue) {
    return cluster().queues().enqueued(Checks.given("queue", queue));
  }

  /** Pauses the nodes' queues, so that from now on their tasks run only during {@link #runDue}. */
  public void holdQueues() {
    started("holdQueues").queues().hold();
  }

  /**
   * Waits until no queued task is running or could start, including those that handlers enqueue
   * meanwhile. It does not wait for a later time, a retry, a queue that no node has, or over two
   * seconds for a rate limit.
   *
   * @return the tasks that have failed for good or wait for a retry
   * @throws AssertionError if there is still work after a minute
   */
  public List<TaskInfo> runDue() {
    return started("runDue").queues().runDue(PATIENCE);
  }

  /**
   * Brings queued tasks' times, their retries and rate limits this much nearer. No clock changes,
   * and no schedule fires.
   */
  public void passTime(Duration time) {
    cluster().queues().passTime(Checks.atLeast("the time to pass", time, Duration.ZERO));
  }

  /**
   * Crashes the node that next handles the task, at the worst moment: the handler has done all its
   * work, and Muster has not recorded it. Another node then repeats the task. The test fails if no
   * handler returns from a task of that name.
   */
  public void crashAfterHandling(String task) {
    cluster().crashAfterHandling(Checks.exactName("task name", task, Checks.MAX_TASK_NAME));
  }

  /**
   * Crashes a node now, and starts another in its place. Its connections drop, it never reaches the
   * database again, and its handlers are interrupted.
   */
  public void crash(String node) {
    cluster().crash(node);
  }

  /**
   * The same for the node whose handler, or sweep batch, calls this. It does not return: an {@link
   * Error} ends the handler there.
   */
  public void crashThisNode() {
    cluster().crashThisNode();
  }

  /** The names of the nodes that have not crashed. */
  public List<String> liveNodes() {
    return cluster().liveNodes();
  }

  /** Reads and steers the cluster. */
  public Admin admin() {
    return cluster().admin();
  }

  /** The cluster's data and locks, on connections that no crash cuts. */
  public DistributeFeature distribute() {
    return cluster().distribute();
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    if (cluster != null) {
      throw new IllegalStateException(
          "two tests are using one MusterExtension at once; keep it in a field that is not static");
    }
    cluster = opener.apply(context);
  }

  @Override
  public void afterEach(ExtensionContext context) throws InterruptedException, SQLException {
    ThrowawayCluster ending = cluster;
    if (ending != null) {
      try {
        ending.close();
      } finally {
        cluster = null;
      }
      ending.requireCrashesHappened();
    }
  }

  private ThrowawayCluster started(String call) {
    if (!cluster().hasStarted()) {
      throw new IllegalStateException("the cluster has no nodes; call start before " + call);
    }
    return cluster();
  }

  private void requireNotStarted(String setting) {
    ThrowawayCluster current = cluster;
    if (current != null && current.hasStarted()) {
      throw new IllegalStateException("the cluster has started; call " + setting + " before start");
    }
  }

  private ThrowawayCluster cluster() {
    ThrowawayCluster current = cluster;
    if (current == null) {
      throw new IllegalStateException(
          "no test is running; put the MusterExtension in a field with @RegisterExtension");
    }
    return current;
  }
}
