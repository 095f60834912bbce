package dev.muster.internal.admin;

import dev.muster.admin.BackfillRequest;
import dev.muster.admin.FiringInfo;
import dev.muster.internal.cron.Timetable;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.HistoryStore;
import dev.muster.internal.store.cluster.Timetables;
import dev.muster.internal.store.flow.BackfillStore;
import dev.muster.internal.store.flow.FlowRun;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import dev.muster.job.RunState;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Lays a job's schedule beside what is known of its past firings, and queues the chosen ones. */
record Backfills(Sql sql, HistoryStore history, Repairs repairs) {
  private static final int MAX_FIRINGS = 10_000;
  private static final int MAX_KNOWN = 100_000;

  private record Past(
      Instant fireTime, State state, boolean chosen, OptionalLong runId, Optional<String> note)
      implements FiringInfo {}

  List<FiringInfo> find(BackfillRequest request, BackfillStore.Scheduled job) {
    Timetable schedule = timetable(request.job(), job);
    List<Instant> times = new ArrayList<>();
    Optional<Instant> next = schedule.next(request.from().minusNanos(1));
    while (next.isPresent()
        && next.get().isBefore(request.until())
        && !next.get().plus(schedule.offset()).isAfter(job.now())) {
      if (times.size() == MAX_FIRINGS) {
        throw tooMany(request, MAX_FIRINGS);
      }
      times.add(next.get());
      next = schedule.next(next.get());
    }
    if (times.isEmpty()) {
      return List.of();
    }
    Instant before = schedule.previous(times.get(0)).orElse(request.from().minusSeconds(1));
    Instant after = next.orElse(request.until());
    BackfillStore store = new BackfillStore(sql);
    List<BackfillStore.Known> rows = store.known(request.job(), before, after, MAX_KNOWN);
    List<BackfillStore.Triggered> others = store.triggered(request.job(), before, after, MAX_KNOWN);
    if (Math.max(rows.size(), others.size()) >= MAX_KNOWN) {
      throw tooMany(request, MAX_KNOWN);
    }
    NavigableMap<Instant, BackfillStore.Known> known = new TreeMap<>();
    rows.forEach(row -> known.put(row.firing(), row));
    NavigableMap<Instant, Long> triggered = new TreeMap<>();
    others.forEach(row -> triggered.put(row.fireTime(), row.runId()));
    List<FiringInfo> firings = new ArrayList<>();
    for (int i = 0; i < times.size(); i++) {
      Instant first = i == 0 ? before : times.get(i - 1);
      Instant last = i + 1 < times.size() ? times.get(i + 1) : after;
      firings.add(
          judge(
              request,
              job,
              times.get(i),
              known.subMap(first, false, last, false),
              triggered.subMap(first, false, last, false)));
    }
    return firings;
  }

  /** Returns the firings with their runs. */
  List<FiringInfo> run(BackfillRequest request, List<FiringInfo> firings) {
    List<FiringInfo> chosen = firings.stream().filter(FiringInfo::chosen).toList();
    if (chosen.isEmpty()) {
      return firings;
    }
    Instant first = chosen.get(0).fireTime();
    Instant last = chosen.get(chosen.size() - 1).fireTime();
    String detail =
        "%s from %s to %s, %s at once"
            .formatted(
                Wording.count(chosen.size(), "firing"),
                Wording.utcTime(first),
                Wording.utcTime(last),
                request.atOnce());
    // In order, since each may start as soon as it is queued.
    List<Instant> batch = new ArrayList<>();
    new BackfillStore(history.aboutJob("backfilled", request.job(), detail))
        .queue(request.job(), batch, request.atOnce());
    BackfillStore store = new BackfillStore(sql);
    for (FiringInfo firing : chosen) {
      if (firing.runId().isEmpty()) {
        batch.add(firing.fireTime());
        continue;
      }
      store.queue(request.job(), batch, request.atOnce());
      batch.clear();
      FlowRun failed = repairs.read(firing.runId().getAsLong());
      if (failed.head().state() == RunState.FAILED || failed.head().state() == RunState.CANCELLED) {
        repairs.retry(failed, request.atOnce());
      }
    }
    store.queue(request.job(), batch, request.atOnce());
    Map<Instant, OptionalLong> runs = new HashMap<>();
    store
        .known(request.job(), first, last, MAX_KNOWN)
        .forEach(row -> runs.put(row.firing(), row.runId()));
    return firings.stream()
        .<FiringInfo>map(
            was ->
                new Past(
                    was.fireTime(),
                    was.state(),
                    was.chosen(),
                    runs.getOrDefault(was.fireTime(), was.runId()),
                    was.note()))
        .toList();
  }

  /** The maps hold what is known between the schedule's firings on either side. */
  private static FiringInfo judge(
      BackfillRequest request,
      BackfillStore.Scheduled job,
      Instant time,
      NavigableMap<Instant, BackfillStore.Known> near,
      NavigableMap<Instant, Long> triggered) {
    BackfillStore.Known known = near.get(time);
    FiringInfo.State state = FiringInfo.State.UNKNOWN;
    String note;
    if (known != null) {
      state = known.state();
      note = known.runId().isEmpty() ? "its run was pruned" : null;
    } else if (job.forgottenThrough().filter(through -> !through.isBefore(time)).isPresent()) {
      note = "no record is left of the runs up to " + Wording.utcTime(job.forgottenThrough().get());
    } else if (!near.isEmpty()) {
      note =
          "the job ran for "
              + Wording.utcTime(near.firstKey())
              + ", which is not on today's schedule and may stand for this firing";
    } else if (!triggered.isEmpty()) {
      note =
          "run %s was triggered for %s, and may stand for this firing"
              .formatted(triggered.firstEntry().getValue(), Wording.utcTime(triggered.firstKey()));
    } else {
      state = FiringInfo.State.MISSING;
      note = null;
    }
    return new Past(
        time,
        state,
        request.states().contains(state),
        known == null ? OptionalLong.empty() : known.runId(),
        Optional.ofNullable(note));
  }

  private Timetable timetable(String name, BackfillStore.Scheduled job) {
    String stored =
        job.schedule()
            .orElseThrow(
                () ->
                    refusal(
                        name,
                        "it has no schedule; backfill its workflow if it is a step, or trigger it"));
    Timetables timetables = new Timetables(sql);
    timetables.refresh(Stream.of(stored));
    Optional<String> problem = timetables.problem(stored);
    if (problem.isPresent()) {
      throw refusal(name, problem.get());
    }
    Timetable schedule = timetables.timetable(stored, name);
    if (schedule.delay().isPresent()) {
      throw refusal(name, "a fixed delay has no set fire times; trigger it");
    }
    return schedule;
  }

  private static MusterException refusal(String job, String why) {
    return new MusterException("job " + Texts.quote(job) + " cannot be backfilled: " + why);
  }

  private static MusterException tooMany(BackfillRequest request, int most) {
    return refusal(
        request.job(),
        "it has over %s firings from %s until %s; take a shorter range at a time"
            .formatted(
                Wording.number(most),
                Wording.utcTime(request.from()),
                Wording.utcTime(request.until())));
  }
}
