package dev.muster.job;

import dev.muster.internal.catalog.EnqueuedTasks;
import dev.muster.internal.graph.StepGraph;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A name, a source of tasks, a handler, policies, and perhaps a schedule. Immutable. */
public final class Job {
  private static final int MAX_LIMIT = 100_000;
  private static final Duration SHORTEST = Duration.ofMillis(1);

  private final Builder settings;
  private final TaskSource tasks;
  private final TaskHandler handler;

  private Job(Builder settings, TaskSource tasks, TaskHandler handler) {
    this.settings = settings;
    this.tasks = tasks;
    this.handler = handler;
  }

  /** Starts a job with a name of up to 200 characters. */
  public static Builder named(String name) {
    return new Builder(Checks.name("job name", name));
  }

  /** The job's name. */
  public String name() {
    return settings.name;
  }

  /** See {@link Builder#tasks}. */
  public TaskSource tasks() {
    return tasks;
  }

  /** See {@link Builder#handler}. */
  public TaskHandler handler() {
    return handler;
  }

  /** See {@link Builder#schedule}. */
  public Optional<Schedule> schedule() {
    return Optional.ofNullable(settings.schedule);
  }

  /** See {@link Builder#onFinish}. */
  public Optional<FinishHandler> onFinish() {
    return Optional.ofNullable(settings.onFinish);
  }

  /** See {@link Builder#retry}. */
  public RetryPolicy retry() {
    return settings.retry;
  }

  /** See {@link Builder#overlap}. */
  public OverlapPolicy overlap() {
    return settings.overlap;
  }

  /** See {@link Builder#misfire}. */
  public MisfirePolicy misfire() {
    return settings.misfire;
  }

  /** See {@link Builder#priority}. */
  public int priority() {
    return settings.priority;
  }

  /** See {@link Builder#maxRunning}. */
  public OptionalInt maxRunning() {
    return settings.maxRunning;
  }

  /** See {@link Builder#maxRunningPerNode}. */
  public OptionalInt maxRunningPerNode() {
    return settings.maxRunningPerNode;
  }

  /** See {@link Builder#maxRunningPerDatabase}. */
  public OptionalInt maxRunningPerDatabase() {
    return settings.maxRunningPerDatabase;
  }

  /** See {@link Builder#maxRunningPerGroup}. */
  public int maxRunningPerGroup() {
    return settings.maxRunningPerGroup.orElse(1);
  }

  /** See {@link Builder#rateLimit}. */
  public Optional<RateLimit> rateLimit() {
    return Optional.ofNullable(settings.rateLimit);
  }

  /** See {@link Builder#rateLimitPerGroup}. */
  public Optional<RateLimit> rateLimitPerGroup() {
    return Optional.ofNullable(settings.rateLimitPerGroup);
  }

  /** See {@link Builder#holdGroupOnFailure}. */
  public boolean holdsGroupOnFailure() {
    return settings.holdGroup;
  }

  /** See {@link Builder#keepFinished}. Empty unless the job is a queue's. */
  public Optional<Duration> keepFinished() {
    return tasks instanceof EnqueuedTasks
        ? Optional.of(Objects.requireNonNullElse(settings.keepFinished, Duration.ofDays(1)))
        : Optional.empty();
  }

  /** See {@link Builder#taskTimeout}. */
  public Optional<Duration> taskTimeout() {
    return Optional.ofNullable(settings.taskTimeout);
  }

  /** See {@link Builder#stallTimeout}. */
  public Duration stallTimeout() {
    return settings.stallTimeout;
  }

  /** See {@link Builder#deadline}. */
  public Optional<Duration> deadline() {
    return Optional.ofNullable(settings.deadline);
  }

  /** See {@link Builder#window}. */
  public Optional<DailyWindow> window() {
    return Optional.ofNullable(settings.window);
  }

  /** See {@link Builder#shortestPeriod}. */
  public Optional<Duration> shortestPeriod() {
    return Optional.ofNullable(settings.shortestPeriod);
  }

  @Override
  public String toString() {
    return name();
  }

  /** Collects a job's settings. Only the handler is required. */
  public static final class Builder {
    private final String name;
    private @Nullable TaskSource tasks;
    private @Nullable TaskHandler handler;
    private @Nullable Schedule schedule;
    private @Nullable Duration shortestPeriod;
    private @Nullable FinishHandler onFinish;
    private final List<HandlerWrapper> wrappers = new ArrayList<>();
    private RetryPolicy retry = RetryPolicy.DEFAULT;
    private OverlapPolicy overlap = OverlapPolicy.SKIP;
    private MisfirePolicy misfire = MisfirePolicy.FIRE_ONCE;
    private int priority;
    private OptionalInt maxRunning = OptionalInt.empty();
    private OptionalInt maxRunningPerNode = OptionalInt.empty();
    private OptionalInt maxRunningPerDatabase = OptionalInt.empty();
    private OptionalInt maxRunningPerGroup = OptionalInt.empty();
    private @Nullable RateLimit rateLimit;
    private @Nullable RateLimit rateLimitPerGroup;
    private boolean holdGroup;
    private @Nullable Duration keepFinished;
    private @Nullable Duration taskTimeout;
    private Duration stallTimeout = Duration.ofHours(1);
    private @Nullable Duration deadline;
    private @Nullable DailyWindow window;

    private Builder(String name) {
      this.name = name;
    }

    /** Where each run's tasks come from. By default a run has one task, named after the job. */
    public Builder tasks(TaskSource tasks) {
      this.tasks = once("tasks", this.tasks, tasks);
      return this;
    }

    /** What to do with each task. */
    public Builder handler(TaskHandler handler) {
      this.handler = once("handler", this.handler, handler);
      return this;
    }

    /**
     * Runs around this job's handler, inside the node's wrappers. The first added is the outermost.
     * In a sweep it runs before any batch's transaction begins, so it can choose the tenant.
     */
    public Builder addWrapper(HandlerWrapper wrapper) {
      wrappers.add(Checks.given("wrapper", wrapper));
      return this;
    }

    /** A task that runs once the run's others have ended, and sees the result. */
    public Builder onFinish(FinishHandler onFinish) {
      this.onFinish = once("onFinish", this.onFinish, onFinish);
      return this;
    }

    /** When the job fires. Without a schedule it runs only when asked. */
    public Builder schedule(Schedule schedule) {
      this.schedule = Checks.given("schedule", schedule).hashedBy(name);
      return this;
    }

    /**
     * Refuses any schedule that is set at run time and has two firings closer than this. The job's
     * own schedule is exempt.
     */
    public Builder shortestPeriod(Duration period) {
      shortestPeriod = Checks.atLeast("shortestPeriod", period, Duration.ofSeconds(1));
      return this;
    }

    /** How failing tasks are retried. The default is {@link RetryPolicy#DEFAULT}. */
    public Builder retry(RetryPolicy retry) {
      this.retry = Checks.given("retry", retry);
      return this;
    }

    /** What a firing does while a run is going. The default is {@link OverlapPolicy#SKIP}. */
    public Builder overlap(OverlapPolicy overlap) {
      this.overlap = Checks.given("overlap", overlap);
      return this;
    }

    /** What becomes of missed firings. The default is {@link MisfirePolicy#FIRE_ONCE}. */
    public Builder misfire(MisfirePolicy misfire) {
      this.misfire = Checks.given("misfire", misfire);
      return this;
    }

    /** A free thread takes the highest priority first, and equals in turn. The default is 0. */
    public Builder priority(int priority) {
      this.priority = priority;
      return this;
    }

    /** The most tasks of this job that run at once in the whole cluster. */
    public Builder maxRunning(int tasks) {
      maxRunning = limit("maxRunning", tasks);
      return this;
    }

    /** The most tasks of this job that run at once on one node. */
    public Builder maxRunningPerNode(int tasks) {
      maxRunningPerNode = limit("maxRunningPerNode", tasks);
      return this;
    }

    /** The most tasks of this job that run at once on one database, in the whole cluster. */
    public Builder maxRunningPerDatabase(int tasks) {
      maxRunningPerDatabase = limit("maxRunningPerDatabase", tasks);
      return this;
    }

    /**
     * For a queue: the most tasks of one group that run at once, in the whole cluster. The default
     * is 1, which also keeps the group's order.
     */
    public Builder maxRunningPerGroup(int tasks) {
      maxRunningPerGroup = limit("maxRunningPerGroup", tasks);
      return this;
    }

    /**
     * The most attempts of this job that start in any such period, in the whole cluster. They are
     * spread evenly over it.
     */
    public Builder rateLimit(int tasks, Duration period) {
      rateLimit = new RateLimit("rateLimit", tasks, period);
      return this;
    }

    /** For a queue: as {@link #rateLimit}, for each group. */
    public Builder rateLimitPerGroup(int tasks, Duration period) {
      rateLimitPerGroup = new RateLimit("rateLimitPerGroup", tasks, period);
      return this;
    }

    /**
     * For a queue: a task that has failed for good holds up its group until it is retried or
     * discarded. By default the group goes on.
     */
    public Builder holdGroupOnFailure() {
      holdGroup = true;
      return this;
    }

    /**
     * For a queue: how long tasks that succeeded or were cancelled are kept. The default is a day.
     * Failed tasks stay until they are retried or discarded.
     */
    public Builder keepFinished(Duration age) {
      keepFinished = Checks.atLeast("keepFinished", age, Duration.ofSeconds(1));
      return this;
    }

    /** An attempt that takes longer fails, and its thread is interrupted. */
    public Builder taskTimeout(Duration timeout) {
      taskTimeout = Checks.atLeast("taskTimeout", timeout, SHORTEST);
      return this;
    }

    /**
     * A task that shows no progress or checkpoint for this long is taken for hung: it is requeued
     * and its thread is interrupted. The default is an hour.
     */
    public Builder stallTimeout(Duration timeout) {
      stallTimeout = Checks.atLeast("stallTimeout", timeout, Duration.ofSeconds(1));
      return this;
    }

    /** A run that is still going this long after its start fails, and its tasks are cancelled. */
    public Builder deadline(Duration deadline) {
      this.deadline = Checks.atLeast("deadline", deadline, SHORTEST);
      return this;
    }

    /** The hours in which tasks run. Outside them a run rests and keeps its checkpoints. */
    public Builder window(DailyWindow window) {
      this.window = Checks.given("window", window);
      return this;
    }

    /** Returns the job. Later changes to this builder do not reach it. */
    public Job build() {
      if (handler == null) {
        throw new IllegalStateException(
            "job " + Texts.quote(name) + " has no handler; call handler(...) before build()");
      }
      checkKind();
      if (tasks instanceof StepGraph.Source) {
        refuseStepSettings();
      }
      Builder copy = new Builder(name);
      copy.maxRunningPerGroup = maxRunningPerGroup;
      copy.rateLimit = rateLimit;
      copy.rateLimitPerGroup = rateLimitPerGroup;
      copy.holdGroup = holdGroup;
      copy.keepFinished = keepFinished;
      copy.schedule = schedule;
      copy.shortestPeriod = shortestPeriod;
      copy.onFinish = onFinish;
      copy.retry = retry;
      copy.overlap = overlap;
      copy.misfire = misfire;
      copy.priority = priority;
      copy.maxRunning = maxRunning;
      copy.maxRunningPerNode = maxRunningPerNode;
      copy.maxRunningPerDatabase = maxRunningPerDatabase;
      copy.taskTimeout = taskTimeout;
      copy.stallTimeout = stallTimeout;
      copy.deadline = deadline;
      copy.window = window;
      TaskHandler wrapped = handler;
      for (int i = wrappers.size() - 1; i >= 0; i--) {
        wrapped = wrap(wrappers.get(i), wrapped);
      }
      return new Job(copy, tasks == null ? TaskSource.of(name) : tasks, wrapped);
    }

    private void checkKind() {
      if (tasks instanceof EnqueuedTasks) {
        refuse(
            schedule != null,
            "is a queue, so it cannot have a schedule; put one on a key with Admin.putSchedule");
        refuse(onFinish != null, "is a queue, which never finishes; remove onFinish");
        refuse(
            deadline != null,
            "is a queue, which has no run to end; use taskTimeout in place of deadline");
        refuse(
            maxRunningPerDatabase.isPresent(),
            "is a queue, whose tasks name no database; use groups and maxRunningPerGroup");
        refuse(
            holdGroup && maxRunningPerGroup.orElse(1) > 1,
            "keeps no order within a group; remove holdGroupOnFailure or maxRunningPerGroup");
      } else {
        refuse(
            maxRunningPerGroup.isPresent()
                || rateLimitPerGroup != null
                || holdGroup
                || keepFinished != null,
            "is not a queue; remove maxRunningPerGroup, rateLimitPerGroup, holdGroupOnFailure and keepFinished, or make it with TaskQueue.job");
      }
    }

    private void refuse(boolean wrong, String why) {
      if (wrong) {
        throw new IllegalStateException("job " + Texts.quote(name) + " " + why);
      }
    }

    /** A workflow's only handler is its {@code onFinish}. */
    private void refuseStepSettings() {
      Builder plain = new Builder(name);
      Map<String, Boolean> given = new TreeMap<>();
      given.put("maxRunning", maxRunning.isPresent());
      given.put("maxRunningPerNode", maxRunningPerNode.isPresent());
      given.put("maxRunningPerDatabase", maxRunningPerDatabase.isPresent());
      given.put("rateLimit", rateLimit != null);
      given.put("window", window != null);
      given.put("priority", priority != plain.priority);
      given.put("addWrapper", !wrappers.isEmpty());
      given.put("retry", onFinish == null && !retry.equals(plain.retry));
      given.put("taskTimeout", onFinish == null && taskTimeout != null);
      given.put("stallTimeout", onFinish == null && !stallTimeout.equals(plain.stallTimeout));
      given.values().removeIf(set -> !set);
      if (!given.isEmpty()) {
        throw new IllegalStateException(
            "workflow %s has no tasks of its own; set %s on its steps"
                .formatted(Texts.quote(name), String.join(" and ", given.keySet())));
      }
    }

    private static TaskHandler wrap(HandlerWrapper wrapper, TaskHandler next) {
      return task -> {
        AtomicBoolean called = new AtomicBoolean();
        wrapper.around(
            task,
            given -> {
              called.set(true);
              next.handle(given);
            });
        if (!called.get()) {
          throw new DoNotRetryException(
              "a HandlerWrapper returned without calling next.handle(task)");
        }
      };
    }

    private <T> T once(String what, @Nullable T current, T value) {
      if (current != null) {
        throw new IllegalStateException(
            "job %s already has its %s; set it once (a sweep, queue or workflow sets tasks and handler itself)"
                .formatted(Texts.quote(name), what));
      }
      return Checks.given(what, value);
    }

    private static OptionalInt limit(String what, int tasks) {
      return OptionalInt.of(Checks.between(what, tasks, 1, MAX_LIMIT));
    }
  }
}
