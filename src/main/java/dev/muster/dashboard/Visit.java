package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.admin.ClusterInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.WaitReason;
import dev.muster.internal.text.Wording;
import dev.muster.job.Schedule;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;

/** What one page is built from, and the pieces that several pages share. */
record Visit(Admin admin, Fields query, ClusterInfo cluster) {
  static final int PAGE_SIZE = 50;

  /** A page of rows, which were read with one to spare, and the link to the rest. */
  static <T> Model paged(
      String name, List<T> rows, Function<T, Model> row, Function<T, String> linkAfter) {
    boolean more = rows.size() > PAGE_SIZE;
    return new Model()
        .list(name, more ? rows.subList(0, PAGE_SIZE) : rows, row)
        .with("next", more ? linkAfter.apply(rows.get(PAGE_SIZE - 1)) : "");
  }

  static <E extends Enum<E>> List<Model> options(Class<E> type, Optional<E> chosen) {
    return Arrays.stream(type.getEnumConstants())
        .map(
            value ->
                new Model()
                    .with("value", Wording.word(value))
                    .with("chosen", chosen.equals(Optional.of(value))))
        .toList();
  }

  static List<Model> zones(ZoneId chosen) {
    Set<String> names = new TreeSet<>(ZoneId.getAvailableZoneIds());
    names.add(chosen.getId());
    return names.stream()
        .map(name -> new Model().with("value", name).with("chosen", name.equals(chosen.getId())))
        .toList();
  }

  /** If the schedule's calendar is running out. */
  Optional<String> calendarWarning(Schedule schedule) {
    return schedule
        .calendar()
        .flatMap(admin::findCalendar)
        .flatMap(calendar -> calendar.warning(cluster.now()));
  }

  Model time(Instant instant) {
    return new Model()
        .with("iso", instant)
        .with("exact", Wording.utcTime(instant))
        .with("relative", Wording.spacedRelative(instant, cluster.now()));
  }

  RunInfo run(long id) {
    return admin.findRun(id).orElseThrow(() -> Refusal.missing("run " + id));
  }

  Model runRow(RunInfo run) {
    return new Model()
        .with("href", Links.run(run.id()))
        .with("label", Formats.label(run))
        .with("job", run.job())
        .with("jobHref", Links.job(run.job()))
        .with("state", Formats.state(run))
        .with("cause", Wording.word(run.cause()).replace('_', '-'))
        .with("reason", run.reason())
        .with("waits", run.waitReason().map(WaitReason::text))
        .with("when", time(run.startedAt().orElse(run.fireTime())))
        .with(
            "took",
            run.startedAt()
                .filter(start -> !run.isQueue())
                .map(start -> Wording.spacedDuration(run.duration())));
  }
}
