package dev.muster.internal.sweep.plan;

import dev.muster.internal.catalog.Survey;
import dev.muster.internal.execute.SweepContext;
import dev.muster.internal.store.task.SweepRunStore;
import dev.muster.internal.sweep.key.StoredFields;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.text.Wording;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import dev.muster.job.TaskSpec;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import javax.sql.DataSource;

/**
 * The task that ends a pass over one database. It waits for the pass's ranges, counts what still
 * matches, and queues the next pass together with that one's check. So a run succeeds only through
 * a check that found nothing.
 */
public final class PassCheck {
  private static final String MARK = StoredFields.write(List.of("(check)"), false);
  private static final String GAVE_UP = "gave up";

  private final SweepSettings settings;
  private final SweepContext context;
  private final Last last;

  /**
   * How things stood before a pass.
   *
   * @param since the pass from which the bound counts; a retry gets a new allowance
   */
  private record Last(long pass, long since, long matching, long changed) {
    TaskSpec task(String database) {
      return TaskSpec.named("(check %s, pass %s)".formatted(database, pass))
          .withDatabase(database)
          .withPayload(MARK + StoredFields.write(List.of(pass, since, matching, changed), false));
    }
  }

  private PassCheck(SweepSettings settings, SweepContext context, Last last) {
    this.settings = settings;
    this.context = context;
    this.last = last;
  }

  static TaskSpec first(String database) {
    return new Last(1, 1, Long.MAX_VALUE, 0).task(database);
  }

  /** Handles checks, and gives every other task to the walk. */
  public static TaskHandler around(SweepSettings settings, TaskHandler walk) {
    return task -> {
      SweepContext context = SweepContext.of(task);
      String payload = context.task().payload().orElse("");
      if (!payload.startsWith(MARK)) {
        walk.handle(task);
        return;
      }
      StoredFields stored = new StoredFields(payload.substring(MARK.length()));
      Last last =
          new Last(stored.nextLong(), stored.nextLong(), stored.nextLong(), stored.nextLong());
      context.walk(new PassCheck(settings, context, last)::check);
    };
  }

  /** False if it is too early. */
  private boolean check() throws SQLException, InterruptedException {
    Task task = context.task();
    SweepRunStore.Peers peers = context.peers();
    if (peers.open() > 0) {
      task.suspendFor(Duration.ofMillis(Math.min(50 * task.token(), 15_000)));
      return false;
    }
    if (peers.unfinished() > 0) {
      throw new DoNotRetryException(
          "the pass was not checked, since it is unfinished; retry the run");
    }
    String database = task.database().orElseThrow();
    DataSource pool = settings.databases().dataSource(database);
    SweepSettings meant = settings.among(settings.databases().current().keySet());
    Survey<DatabasePlan> survey = DatabasePlan.survey(meant, task, Map.of(database, pool), 1);
    survey.requireAll();
    DatabasePlan plan = Objects.requireNonNull(survey.answers().get(database));
    Map<String, Long> counts;
    try (Connection connection = task.connection()) {
      counts = new Remainder(meant, task).in(plan, connection);
    }
    counts.values().removeIf(count -> count == 0);
    if (!counts.isEmpty()) {
      queueNext(plan, counts, peers.changed());
    }
    return true;
  }

  private void queueNext(DatabasePlan plan, Map<String, Long> counts, long changed) {
    Task task = context.task();
    long matching = counts.values().stream().mapToLong(Long::longValue).sum();
    boolean retried = task.lastCheckpoint().isPresent();
    boolean stuck = matching >= last.matching() && changed <= last.changed();
    if (!retried && (stuck || last.pass() - last.since() + 1 >= settings.walk().maxPasses())) {
      task.checkpoint(GAVE_UP);
      throw new DoNotRetryException(
          "after pass %s the filter still selects %s of %s, and %s"
              .formatted(
                  last.pass(),
                  Wording.count(matching, "row"),
                  Wording.names(List.copyOf(counts.keySet())),
                  stuck
                      ? "that pass changed none; put all of the statement's conditions in the filter, and see whether a foreign key holds those rows"
                      : "no further pass is allowed; retry the run for as many again"));
    }
    long pass = last.pass() + 1;
    List<PlannedTable> tables =
        plan.tables().stream()
            .filter(table -> table.hasRows() && counts.containsKey(table.name()))
            .toList();
    String database = task.database().orElseThrow();
    if (!tables.isEmpty()) {
      context.records().record(database, tables.stream().map(PlannedTable::record).toList());
    }
    for (PlannedTable table : tables) {
      table.tasks().forEach(range -> task.addTask(range.task(range.label() + " pass " + pass)));
    }
    task.addTask(new Last(pass, retried ? pass : last.since(), matching, changed).task(database));
  }
}
