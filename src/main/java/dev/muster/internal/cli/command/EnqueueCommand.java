package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.EnqueueResult;
import dev.muster.admin.JobInfo;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TextFile;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "enqueue", description = "Add a task to a queue, or one for each line of a file.")
public final class EnqueueCommand extends ClusterCommand {
  private static final int MAX_LINES_BYTES = 32 << 20;
  private static final int MAX_LINES = 100_000;

  @Parameters(index = "0", paramLabel = "QUEUE", description = "The queue's name.")
  String queue = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "PAYLOAD",
      description = "The text that the queue's handler reads, usually JSON.")
  @Nullable String payload;

  @Option(
      names = {"-f", "--file"},
      paramLabel = "FILE",
      description = "Take the payload from a file, or from standard input for -.")
  @Nullable String file;

  @Option(
      names = "--lines",
      paramLabel = "FILE",
      description = "Add a task for each line that is not blank: all of them, or none.")
  @Nullable String lines;

  @Option(
      names = "--key",
      paramLabel = "KEY",
      description = "Drop the task if one with this key is waiting to start.")
  @Nullable String key;

  @Option(
      names = "--replace",
      description = "Give that waiting task this payload and time instead.")
  boolean replace;

  @Option(
      names = "--group",
      paramLabel = "GROUP",
      description = "The group, whose tasks run in order.")
  @Nullable String group;

  @Option(
      names = "--at",
      paramLabel = "TIME",
      description =
          "Start no earlier than this, such as '2030-01-31 22:00' (local) or 2030-01-31T22:00Z.")
  @Nullable String at;

  @Option(
      names = "--after",
      paramLabel = "DURATION",
      description = "Start no earlier than this long from now, such as 30s or 2h.")
  @Nullable Duration after;

  @Option(names = "--new", description = "Allow a queue that does not exist yet.")
  boolean allowNew;

  @Override
  Exit run(Session session) {
    checkOptions();
    List<QueuedTask> tasks = payloads().stream().map(this::task).toList();
    boolean unknown = session.schedulers().withQueue(queue).isEmpty();
    if (unknown && !allowNew) {
      throw new MusterException(
          "there is no queue %s; 'muster queues' lists them, and --new makes one"
              .formatted(Texts.quote(queue)));
    }
    Admin admin =
        allowNew && (unknown || scheduler != null) ? only(session) : withQueue(session, queue);
    ObjectNode shape = JsonShapes.object().put("scheduler", admin.scheduler()).put("queue", queue);
    if (lines != null) {
      long added = admin.enqueue(tasks);
      show(
          shape.put("added", added).putNull("taskId"),
          "Enqueued " + Wording.count(added, "task") + " in " + queue + ".");
    } else {
      EnqueueResult result = admin.enqueue(tasks.get(0));
      String met =
          "Task "
              + result.taskId()
              + " was waiting with that key, and "
              + (replace ? "now has this payload and time." : "stays as it is.");
      show(
          shape.put("added", result.added() ? 1 : 0).put("taskId", result.taskId()),
          result.added() ? "Enqueued task " + result.taskId() + " in " + queue + "." : met);
    }
    Optional<JobInfo> job = admin.findJob(queue);
    if (job.filter(JobInfo::paused).isPresent()) {
      Terminal.note("The queue is paused, so its tasks wait until it is resumed.");
    } else if (job.map(JobInfo::liveNodes).orElse(0) == 0) {
      Terminal.note("No live node has the queue, so its tasks wait until one joins.");
    }
    return Exit.DONE;
  }

  private void checkOptions() {
    refuse(
        Stream.of(payload, file, lines).filter(Objects::nonNull).count() != 1,
        "give one of a payload, --file and --lines");
    refuse(at != null && after != null, "--at and --after both set the time; keep one");
    refuse(replace && key == null, "--replace needs the key of the task to replace; add --key");
    refuse(
        lines != null && key != null,
        "with --key, only one of the lines would be kept; leave it out");
  }

  private static void refuse(boolean wrong, String message) {
    if (wrong) {
      throw new IllegalArgumentException(message);
    }
  }

  private List<String> payloads() {
    if (lines != null) {
      List<String> all =
          read(lines, MAX_LINES_BYTES, "is over 32 MiB; split it")
              .lines()
              .filter(line -> !line.isBlank())
              .limit(MAX_LINES + 1L)
              .toList();
      refuse(all.size() > MAX_LINES, Texts.quote(lines) + " has over 100,000 lines; split it");
      return all;
    }
    // The last line's ending is the editor's or echo's, and no part of the payload.
    return List.of(
        file == null
            ? Objects.requireNonNull(payload)
            : read(
                    file,
                    2 * Checks.MAX_TEXT_BYTES + 8,
                    "is too large for a payload, whose limit is 1 MiB")
                .replaceFirst("\\r?\\n\\z", ""));
  }

  private static String read(String name, int maxBytes, String tooLarge) {
    String text = TextFile.read(name, maxBytes, tooLarge);
    return text.startsWith("\uFEFF") ? text.substring(1) : text;
  }

  private QueuedTask task(String text) {
    QueuedTask task = TaskQueue.of(queue, String.class).task(text);
    task = key == null ? task : task.key(key);
    task = group == null ? task : task.group(group);
    task = at == null ? task : task.at(TypedValues.instant(at, ZoneId.systemDefault()));
    task = after == null ? task : task.after(after);
    return replace ? task.replacing() : task;
  }

  private Admin only(Session session) {
    Optional<String> named =
        Optional.ofNullable(scheduler)
            .or(() -> variable("MUSTER_SCHEDULER"))
            .map(TypedValues::bare);
    List<String> choices = named.map(List::of).orElseGet(() -> session.schedulers().all());
    refuse(choices.size() != 1, "say which scheduler the new queue belongs to, with --scheduler");
    return session.admin(choices.get(0));
  }
}
