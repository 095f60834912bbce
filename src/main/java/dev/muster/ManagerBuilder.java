package dev.muster;

import dev.muster.event.ClusterListener;
import dev.muster.internal.runtime.JobDefinition;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.runtime.WorkflowSource;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.HandlerWrapper;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.TaskHandler;
import dev.muster.job.TaskSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ThreadFactory;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects a {@link TaskSchedulerManager}'s settings and jobs. */
public final class ManagerBuilder {
  private static final int MAX_JOBS = 10_000;
  private static final int MAX_TASK_HANDLERS = 10_000;

  private final String scheduler;
  private final PostgresDistributeFeature distribute;
  private final Map<String, Job> jobs = new LinkedHashMap<>();
  private final Map<String, TaskHandler> taskHandlers = new LinkedHashMap<>();
  private final List<HandlerWrapper> wrappers = new ArrayList<>();
  private final List<ClusterListener> listeners = new ArrayList<>();
  private @Nullable String nodeName;
  private @Nullable Alerts alerts;
  private @Nullable ThreadFactory threadFactory;
  private int threads = 8;
  private Duration grace = Duration.ofSeconds(20);
  private Duration retention = Duration.ofDays(14);
  private int keptRuns = 5;
  private RetryPolicy retry = RetryPolicy.DEFAULT;

  ManagerBuilder(String scheduler, PostgresDistributeFeature distribute) {
    this.scheduler = Checks.name("scheduler name", scheduler);
    this.distribute = Checks.given("distribute", distribute);
  }

  /**
   * The node's name. The default is unique; with a fixed one, a restarted node takes its tasks back
   * itself.
   */
  public ManagerBuilder nodeName(String nodeName) {
    this.nodeName = Checks.name("node name", nodeName);
    return this;
  }

  /** How many handlers run at once on this node. The default is 8. */
  public ManagerBuilder threads(int threads) {
    this.threads = Checks.between("threads", threads, 1, 10_000);
    return this;
  }

  /**
   * Makes the handlers' threads, such as {@code Thread.ofVirtual().factory()} on JDK 21 and later.
   */
  public ManagerBuilder threadFactory(ThreadFactory threadFactory) {
    this.threadFactory = Checks.given("threadFactory", threadFactory);
    return this;
  }

  /**
   * How long {@code close()} lets handlers run before it interrupts them. The default is 20
   * seconds.
   */
  public ManagerBuilder gracePeriod(Duration grace) {
    this.grace = Checks.atLeast("gracePeriod", grace, Duration.ZERO);
    return this;
  }

  /**
   * When this node leads, it prunes runs that closed longer ago than {@code age}, except each job's
   * last {@code keptRuns}. The defaults are 14 days and 5.
   */
  public ManagerBuilder retention(Duration age, int keptRuns) {
    this.retention = Checks.atLeast("retention", age, Duration.ofSeconds(1));
    this.keptRuns = Checks.between("keptRuns", keptRuns, 0, 1_000_000);
    return this;
  }

  /** Adds a task to the default job, with its own handler. */
  public ManagerBuilder addTaskHandler(String name, TaskHandler handler) {
    put(
        taskHandlers,
        "task handler",
        Checks.name("task handler name", name),
        Checks.given("handler", handler),
        MAX_TASK_HANDLERS);
    return this;
  }

  /** How the default job's tasks are retried. Any other job has its own policy. */
  public ManagerBuilder taskHandlerRetry(RetryPolicy retry) {
    this.retry = Checks.given("retry", retry);
    return this;
  }

  /** Adds a job, and with a workflow its steps. */
  public ManagerBuilder addJob(Job job) {
    put(jobs, "job", Checks.given("job", job).name(), job, MAX_JOBS);
    return this;
  }

  /** Adds a wrapper around every handler. The first added is the outermost. */
  public ManagerBuilder addWrapper(HandlerWrapper wrapper) {
    wrappers.add(Checks.given("wrapper", wrapper));
    return this;
  }

  /** Adds a listener for this node's events. */
  public ManagerBuilder addListener(ClusterListener listener) {
    listeners.add(Checks.given("listener", listener));
    return this;
  }

  /**
   * Makes this node, once started, look for problems and deliver alerts. That adds the queue {@code
   * muster.alerts}.
   */
  public ManagerBuilder alerts(Alerts alerts) {
    if (this.alerts != null) {
      throw new IllegalStateException(
          "this node has its alerts already; set them once, with a handler that tells everyone");
    }
    this.alerts = Checks.given("alerts", alerts);
    return addJob(alerts.job());
  }

  /** Returns the manager, which has not touched the database yet. */
  public TaskSchedulerManager build() {
    Map<String, JobDefinition> definitions = new HashMap<>();
    jobs.forEach((name, job) -> definitions.put(name, new JobDefinition(job, List.of())));
    jobs.values().forEach(job -> addSteps(job, definitions));
    if (!taskHandlers.isEmpty() && definitions.put(scheduler, defaultJob()) != null) {
      throw new IllegalArgumentException(
          "job "
              + Texts.quote(scheduler)
              + " has the scheduler's name, which belongs to the addTaskHandler tasks; rename the job");
    }
    return new TaskSchedulerManager(
        new NodeSettings(
            scheduler,
            nodeName == null ? uniqueName() : nodeName,
            threads,
            distribute.heartbeat(),
            distribute.lease(),
            grace,
            retention,
            keptRuns,
            threadFactory,
            distribute.traces().around(wrappers, distribute.sql()),
            List.copyOf(listeners),
            Map.copyOf(definitions)),
        distribute,
        Optional.ofNullable(alerts));
  }

  /** One job may be a step of several workflows, and be added by itself too. */
  private static void addSteps(Job workflow, Map<String, JobDefinition> definitions) {
    for (Job step : WorkflowSource.stepsOf(workflow)) {
      JobDefinition known =
          definitions.putIfAbsent(step.name(), new JobDefinition(step, List.of()));
      if (known != null && !known.job().equals(step)) {
        throw new IllegalArgumentException(
            "step %s of workflow %s has the name of another job; use the same Job in both places, or rename one"
                .formatted(Texts.quote(step.name()), Texts.quote(workflow.name())));
      }
    }
  }

  private JobDefinition defaultJob() {
    Map<String, TaskHandler> handlers = Map.copyOf(taskHandlers);
    List<String> names = List.copyOf(taskHandlers.keySet());
    Job job =
        Job.named(scheduler)
            .tasks(TaskSource.of(names))
            .retry(retry)
            .handler(task -> Objects.requireNonNull(handlers.get(task.name())).handle(task))
            .build();
    return new JobDefinition(job, names);
  }

  private static <T> void put(Map<String, T> named, String what, String name, T value, int limit) {
    if (named.size() >= limit) {
      throw new IllegalArgumentException(
          "a node may have %s of %s; put the rest into one job's tasks".formatted(limit, what));
    }
    if (named.putIfAbsent(name, value) != null) {
      throw new IllegalArgumentException(
          what + " " + Texts.quote(name) + " is added twice; give each its own name");
    }
  }

  /** From the environment, since asking the resolver for the host's name can take seconds. */
  private static String uniqueName() {
    String host =
        Stream.of("HOSTNAME", "COMPUTERNAME")
            .map(System::getenv)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse("node");
    return "%s-%s-%s"
        .formatted(
            Texts.cut(Texts.oneLine(host), 100),
            ProcessHandle.current().pid(),
            UUID.randomUUID().toString().substring(0, 8));
  }
}
