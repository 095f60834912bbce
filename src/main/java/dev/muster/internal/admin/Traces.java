package dev.muster.internal.admin;

import dev.muster.event.TaskTracer;
import dev.muster.internal.execute.TaskIds;
import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.Rows;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.store.task.QueueIds;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.HandlerWrapper;
import dev.muster.job.MusterException;
import dev.muster.job.Task;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a tracer's headers with the work, and gives them back to it. No fault here stops work. */
public final class Traces {
  /** For a feature without a tracer. */
  public static final Traces NONE = new Traces(null);

  private static final Logger LOG = LoggerFactory.getLogger(Traces.class);
  private static final int MAX_BYTES = 8 << 10;
  private static final int MAX_REMEMBERED = 1_000;

  private static final String SAVE =
      """
      INSERT INTO muster_traces (run_id, headers) SELECT id, :headers::text[] FROM muster_runs
      WHERE scheduler = :scheduler AND job = :job AND finished_at IS NULL AND uuid = :uuid""";

  private static final String READ = "SELECT headers FROM muster_traces WHERE run_id = :run";

  private static final String READ_TASK =
      "SELECT trace AS headers FROM muster_tasks WHERE run_id = :run AND id = :task";

  private final @Nullable TaskTracer tracer;

  private record Stored(Map<String, String> headers) {}

  public Traces(@Nullable TaskTracer tracer) {
    this.tracer = tracer;
  }

  /** The wrappers, with the tracer's outermost. */
  public List<HandlerWrapper> around(List<HandlerWrapper> wrappers, Sql sql) {
    if (tracer == null) {
      return List.copyOf(wrappers);
    }
    Map<Long, Map<String, String>> byRun = new ConcurrentHashMap<>();
    HandlerWrapper tracing = (task, next) -> tracer.receive(task, headers(sql, task, byRun), next);
    return Stream.concat(Stream.of(tracing), wrappers.stream()).toList();
  }

  /** The {@link Sql} on which a trigger also stores this thread's trace. */
  Sql ofTrigger(Sql sql, String job) {
    String[] headers = send(job);
    return headers.length == 0
        ? sql
        : sql.endingWritesWith(call -> call.then(SAVE).bind("headers", headers));
  }

  /** Names and values in turn. */
  String[] send(String job) {
    try {
      String[] headers = tracer == null ? new String[0] : Columns.flatten(tracer.send(job));
      long bytes = Checks.storedBytes(String.join(" ", headers));
      if (bytes >= 0 && bytes <= MAX_BYTES) {
        return headers;
      }
      LOG.warn(
          "Job {} goes ahead without its trace, whose headers are over 8 KiB or not text",
          Texts.quote(job));
    } catch (RuntimeException e) {
      LOG.warn("Job {} goes ahead without its trace: {}", Texts.quote(job), Errors.summary(e));
    }
    return new String[0];
  }

  /** As the outermost wrapper, this is given the engine's own task. */
  private static Map<String, String> headers(
      Sql sql, Task task, Map<Long, Map<String, String>> byRun) {
    try {
      if (QueueIds.isQueue(task.runId())) {
        return read(
            sql.statement(READ_TASK).bind("run", task.runId()).bind("task", TaskIds.of(task)));
      }
      Map<String, String> headers = byRun.get(task.runId());
      if (headers == null) {
        headers = read(sql.statement(READ).bind("run", task.runId()));
        if (byRun.size() >= MAX_REMEMBERED) {
          byRun.clear();
        }
        byRun.put(task.runId(), headers);
      }
      return headers;
    } catch (MusterException e) {
      LOG.debug("Could not read a task's trace", e);
      return Map.of();
    }
  }

  private static Map<String, String> read(SqlCall call) {
    return call.readFirst(Rows.<Stored>of(Stored.class)).map(Stored::headers).orElse(Map.of());
  }
}
