package dev.muster.queue;

import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.exc.InvalidDefinitionException;
import dev.muster.internal.catalog.EnqueuedTasks;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.TaskPlan;
import dev.muster.job.TaskSource;
import java.util.Map;

/**
 * A queue's name and the type of its payloads. Producers make tasks with it, and nodes make the job
 * that handles them. Immutable, and it touches no database.
 */
public final class TaskQueue<T> {
  private final String name;
  private final PayloadCodec<T> codec;

  private TaskQueue(String name, PayloadCodec<T> codec) {
    this.name = Checks.name("queue name", name);
    this.codec = Checks.given("codec", codec);
  }

  /**
   * A queue whose payloads are stored as JSON, through Jackson. Records and {@code java.time} work,
   * and unknown fields are ignored. A {@code String} is kept as it is.
   */
  public static <T> TaskQueue<T> of(String name, Class<T> type) {
    return new TaskQueue<>(name, new JsonCodec<>(Checks.given("payload type", type)));
  }

  /** A queue whose payloads are stored as the codec writes them. */
  public static <T> TaskQueue<T> of(String name, PayloadCodec<T> codec) {
    return new TaskQueue<>(name, codec);
  }

  /** The queue's name, which is also its job's. */
  public String name() {
    return name;
  }

  /**
   * A task to enqueue. The payload is written now, so later changes to it do not reach the task.
   */
  public QueuedTask task(T payload) {
    String what = "the payload for queue " + Texts.quote(name);
    Checks.given(what, payload);
    String text;
    try {
      text = codec.encode(payload);
    } catch (Exception e) {
      throw new IllegalArgumentException(
          "%s cannot be written (%s); use a record of plain values, or give the queue a PayloadCodec"
              .formatted(what, describe(e)));
    }
    return new QueuedTask(name, Checks.text(what, text));
  }

  /**
   * The payload that a task's text stands for.
   *
   * @throws DoNotRetryException if it cannot be read
   */
  public T payload(String text) {
    String fault;
    try {
      T payload = codec.decode(Checks.given("text", text));
      if (payload != null) {
        return payload;
      }
      fault = "it is null";
    } catch (Exception e) {
      fault = describe(e);
    }
    throw new DoNotRetryException(
        "the payload cannot be read%s (%s); deploy code that reads it and retry the task, or discard it"
            .formatted(
                codec instanceof JsonCodec<T> json ? " as " + json.type().getName() : "", fault));
  }

  /** Starts the job that handles this queue's tasks. */
  public Job.Builder job(QueueHandler<T> handler) {
    Checks.given("handler", handler);
    return Job.named(name)
        .tasks(new Enqueued())
        .handler(task -> handler.handle(task, payload(task.payload().orElse(""))));
  }

  @Override
  public String toString() {
    return name;
  }

  /** Jackson's messages quote the payload, except those about a type. */
  private static String describe(Exception e) {
    if (e instanceof InvalidDefinitionException type && type.getCause() == null) {
      return "Jackson cannot handle the type " + type.getType();
    }
    return e.getClass().getSimpleName()
        + (e instanceof JsonMappingException at
                && !at.getPath().isEmpty()
                && at.getPath().get(0).getFieldName() != null
                && !(at.getPath().get(0).getFrom() instanceof Map)
            ? " in field " + Texts.quote(at.getPath().get(0).getFieldName())
            : "");
  }

  private static final class Enqueued implements TaskSource, EnqueuedTasks {
    @Override
    public void plan(TaskPlan plan) {
      throw new DoNotRetryException("a queue has no runs to plan; enqueue a task instead");
    }
  }
}
