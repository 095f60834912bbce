package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.ScheduleInfo;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.FiringList;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.Schedule;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The part of {@code muster schedule} that is about one key of a queue. */
final class KeyScheduleOptions {
  @Option(
      names = {"-k", "--key"},
      paramLabel = "KEY",
      description = "The schedule of this key of a queue.")
  @Nullable String key;

  @Option(
      names = "--payload",
      paramLabel = "TEXT",
      description = "The key's payload, as it is stored. Needed for a new key.")
  @Nullable String payload;

  @Option(
      names = "--group",
      paramLabel = "NAME",
      description =
          "The group of the key's tasks. It goes with --payload. Default: the one it has; '' for none.")
  @Nullable String group;

  @Option(names = "--pause", description = "Pause the key's schedule.")
  boolean pause;

  @Option(names = "--resume", description = "Resume the key's schedule.")
  boolean resume;

  @Option(names = "--remove", description = "Remove the key's schedule.")
  boolean remove;

  void check(ScheduleCommand command) {
    if (key == null && (pause || resume || remove || payload != null || group != null)) {
      throw new IllegalArgumentException(
          "--pause, --resume, --remove, --payload and --group are for a key's schedule; add --key");
    }
    if (key != null && command.reset) {
      throw new IllegalArgumentException(
          "a key has no schedule in code to go back to; give a schedule, or --remove");
    }
    if (Stream.of(command.expression != null, pause, resume, remove).filter(given -> given).count()
        > 1) {
      throw new IllegalArgumentException("give one of a schedule, --pause, --resume and --remove");
    }
    if ((payload != null && command.expression == null) || (group != null && payload == null)) {
      throw new IllegalArgumentException(
          "--payload goes with a schedule, and --group with both; give those too");
    }
  }

  Exit run(ScheduleCommand command, Admin admin, String name, Instant now) {
    TaskQueue<String> queue = TaskQueue.of(command.job, String.class);
    Optional<ScheduleInfo> found = admin.findSchedule(queue, name);
    if (found.isEmpty() && payload == null) {
      throw new MusterException(
          "job %s has no schedule for key %s; 'muster schedules' lists a queue's, and a schedule with --payload makes one"
              .formatted(Texts.quote(queue.name()), Texts.quote(name)));
    }
    ZoneId zone =
        Optional.ofNullable(command.zone)
            .or(() -> found.flatMap(ScheduleInfo::schedule).flatMap(Schedule::zone))
            .orElse(ZoneId.systemDefault());
    ObjectNode shape =
        JsonShapes.object()
            .put("scheduler", admin.scheduler())
            .put("job", queue.name())
            .put("key", name);
    if (command.expression != null) {
      Schedule schedule =
          admin.previewSchedule(
              queue, name, Schedule.read(TypedValues.bare(command.expression), zone));
      FiringList firings = new FiringList(schedule, zone, now, ScheduleCommand.SHOWN);
      shape.setAll(firings.json());
      schedule
          .calendar()
          .flatMap(admin::findCalendar)
          .flatMap(calendar -> calendar.warning(now))
          .ifPresent(Terminal::note);
      Optional<String> inGroup =
          Optional.ofNullable(group)
              .or(() -> found.flatMap(ScheduleInfo::group))
              .filter(text -> !text.isEmpty());
      return command.saving.offer(
          command,
          shape,
          () -> firings.print(true),
          () -> save(admin, queue, name, schedule, inGroup));
    }
    ScheduleInfo info = found.orElseThrow();
    Optional<FiringList> firings =
        info.schedule()
            .filter(any -> info.problem().isEmpty())
            .map(schedule -> new FiringList(schedule, zone, now, ScheduleCommand.SHOWN));
    Runnable print =
        () -> {
          firings.ifPresent(list -> list.print(true));
          info.problem().ifPresent(problem -> Terminal.print("It cannot fire. " + problem));
          if (info.paused()) {
            Terminal.print("It is paused.");
          }
        };
    if (!pause && !resume && !remove) {
      ObjectNode whole = SchedulesCommand.shape(admin, queue, info);
      firings.ifPresent(list -> whole.setAll(list.json()));
      return command.show(whole, print);
    }
    return command.saving.offer(
        command,
        shape,
        () -> {
          print.run();
          Terminal.print(
              "This "
                  + (remove
                      ? "removes it, with its payload."
                      : pause ? "pauses it." : "resumes it."));
        },
        () -> steer(admin, queue, name));
  }

  private void save(
      Admin admin,
      TaskQueue<String> queue,
      String name,
      Schedule schedule,
      Optional<String> inGroup) {
    if (payload == null) {
      admin.changeSchedule(queue, name, schedule);
    } else {
      QueuedTask task = queue.task(payload).key(name);
      admin.putSchedule(inGroup.map(task::group).orElse(task), schedule);
    }
  }

  private void steer(Admin admin, TaskQueue<String> queue, String name) {
    if (remove) {
      admin.removeSchedule(queue, name);
    } else if (pause) {
      admin.pauseSchedule(queue, name);
    } else {
      admin.resumeSchedule(queue, name);
    }
  }
}
