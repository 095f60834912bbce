package dev.muster.internal.cli.output;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.AttemptInfo;
import dev.muster.admin.BadRowInfo;
import dev.muster.admin.FailureGroup;
import dev.muster.admin.JobInfo;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.Progress;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunProgress;
import dev.muster.admin.TableProgress;
import dev.muster.admin.TaskInfo;
import dev.muster.admin.WaitReason;
import dev.muster.internal.text.Wording;
import dev.muster.job.Schedule;
import dev.muster.job.WorkCalendar;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What {@code --json} prints. A field may be added, but none renamed or removed. */
public final class JsonShapes {

  private JsonShapes() {}

  public static void print(JsonNode document) {
    try {
      new ObjectMapper()
          .writerWithDefaultPrettyPrinter()
          .with(JsonWriteFeature.ESCAPE_NON_ASCII)
          .writeValueAsString(document)
          .lines()
          .forEach(Terminal::print);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static ObjectNode object() {
    return JsonNodeFactory.instance.objectNode();
  }

  public static <T> ArrayNode array(List<T> items, Function<T, JsonNode> shape) {
    return JsonNodeFactory.instance.arrayNode().addAll(items.stream().map(shape).toList());
  }

  public static ArrayNode strings(List<?> items) {
    return array(items, item -> JsonNodeFactory.instance.textNode(item.toString()));
  }

  public static ObjectNode member(MemberInfo member) {
    return object()
        .put("name", member.name())
        .put("state", Wording.word(member.state()))
        .put("live", member.live())
        .put("threads", member.threads())
        .put("running", member.running())
        .put("joinedAt", member.joinedAt().toString())
        .put("heartbeatAgeMillis", member.heartbeatAge().toMillis());
  }

  public static ObjectNode job(String scheduler, JobInfo job) {
    return object()
        .put("scheduler", scheduler)
        .put("name", job.name())
        .put("schedule", text(job.schedule()))
        .put("description", text(job.schedule().map(Schedule::describe)))
        .put("overriddenAt", text(job.overriddenAt()))
        .put("codeSchedule", text(job.codeSchedule()))
        .put("scheduleProblem", text(job.scheduleProblem()))
        .put("nextFiring", text(job.nextFiring()))
        .put("paused", job.paused())
        .put("queue", job.isQueue())
        .put("liveNodes", job.liveNodes())
        .put("lastSuccess", text(job.lastSuccess()))
        .set(
            "lastRun",
            job.recentRuns().stream().findFirst().map(run -> run(scheduler, run)).orElse(null));
  }

  public static ObjectNode calendar(String scheduler, WorkCalendar calendar, Instant now) {
    ObjectNode shape =
        object()
            .put("scheduler", scheduler)
            .put("name", calendar.name())
            .put("zone", calendar.zone().getId())
            .put("through", text(calendar.through()))
            .put("warning", text(calendar.warning(now)));
    shape.set("weekend", strings(calendar.weekend().stream().map(Wording::word).toList()));
    shape.set("daysOff", strings(calendar.daysOff()));
    return shape.set("workingDays", strings(calendar.workingDays()));
  }

  /** Parameters' values are left out, as they may be secrets. */
  public static ObjectNode run(String scheduler, RunInfo run) {
    return object()
        .put("id", run.id())
        .put("scheduler", scheduler)
        .put("job", run.job())
        .put("number", run.number())
        .put("state", Wording.word(run.state()))
        .put("cause", Wording.word(run.cause()))
        .put("paused", run.paused())
        .put("stopping", run.stopping())
        .put("reason", text(run.reason()))
        .put("fireTime", run.fireTime().toString())
        .put("startedAt", text(run.startedAt()))
        .put("finishedAt", text(run.finishedAt()))
        .put("durationMillis", run.duration().toMillis())
        .<ObjectNode>set("waitReason", waitReason(run.waitReason()))
        .set("parameterNames", strings(run.parameters().keySet().stream().sorted().toList()));
  }

  public static ObjectNode withProgress(String scheduler, RunProgress progress) {
    return run(scheduler, progress.run()).set("progress", progress(progress));
  }

  static ObjectNode progress(Progress progress) {
    ObjectNode shape =
        object()
            .put("fraction", progress.fraction())
            .put("timeLeftMillis", progress.timeLeft().map(Duration::toMillis).orElse(null));
    shape
        .putObject("tasks")
        .put("total", progress.totalTasks())
        .put("waiting", progress.waitingTasks())
        .put("running", progress.runningTasks())
        .put("succeeded", progress.succeededTasks())
        .put("failed", progress.failedTasks())
        .put("cancelled", progress.cancelledTasks());
    shape
        .putObject("rows")
        .put("visited", progress.rowsVisited())
        .put("changed", progress.rowsChanged())
        .put("estimated", progress.rowsEstimated())
        .put("bad", progress.badRows())
        .put("perSecond", progress.rowsPerSecond());
    return shape;
  }

  public static ObjectNode task(TaskInfo task) {
    return object()
        .put("id", task.id())
        .put("runId", task.runId())
        .put("name", task.name())
        .put("group", text(task.group()))
        .put("kind", Wording.word(task.kind()))
        .put("state", Wording.word(task.state()))
        .put("node", text(task.node()))
        .put("failures", task.failures())
        .put("losses", task.losses())
        .put("dueAt", text(task.dueAt()))
        .put("durationMillis", task.duration().map(Duration::toMillis).orElse(null))
        .put("done", task.done())
        .put("total", task.total())
        .put("error", text(task.error()))
        .set("waitReason", waitReason(task.waitReason()));
  }

  public static ObjectNode attempt(AttemptInfo attempt) {
    return object()
        .put("token", attempt.token())
        .put("node", attempt.node())
        .put("outcome", Wording.word(attempt.outcome()))
        .put("startedAt", attempt.startedAt().toString())
        .put("durationMillis", attempt.duration().toMillis())
        .put("error", text(attempt.error()))
        .put("stackTrace", text(attempt.stackTrace()));
  }

  static ObjectNode table(TableProgress table) {
    return object()
        .put("name", table.table())
        .put("unfinished", text(table.unfinished()))
        .set("progress", progress(table));
  }

  static ObjectNode failure(FailureGroup group) {
    return object()
        .put("error", group.error())
        .put("pattern", group.pattern())
        .put("count", group.count())
        .put("firstTaskId", group.firstTaskId())
        .put("firstTask", group.firstTask());
  }

  static ObjectNode badRow(BadRowInfo row) {
    return object().put("task", row.task()).put("key", row.key()).put("error", row.error());
  }

  private static @Nullable ObjectNode waitReason(Optional<WaitReason> reason) {
    return reason
        .map(
            why ->
                object()
                    .put("kind", Wording.word(why.kind()))
                    .put("text", why.text())
                    .put("until", text(why.until())))
        .orElse(null);
  }

  private static @Nullable String text(Optional<?> value) {
    return value.map(Object::toString).orElse(null);
  }
}
