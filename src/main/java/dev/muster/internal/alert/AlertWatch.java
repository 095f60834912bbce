package dev.muster.internal.alert;

import dev.muster.admin.JobProblem.Kind;
import dev.muster.internal.admin.AlertRule;
import dev.muster.internal.admin.ProblemView;
import dev.muster.internal.runtime.Loop;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.queue.CommitHints;
import dev.muster.internal.store.queue.EnqueueStore;
import dev.muster.internal.text.Wording;
import dev.muster.queue.QueuedTask;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One node's part in looking for problems. It needs no leader, whose absence is one cause of them.
 */
public final class AlertWatch {
  private static final Logger LOG = LoggerFactory.getLogger(AlertWatch.class);
  private static final Duration NODELESS = Duration.ofMinutes(1);
  private static final int CALM_CHECKS = 4;

  private final String scheduler;
  private final Sql sql;

  private final AlertStore store;
  private final List<AlertRule> rules;
  private final Duration period;
  private final Loop loop;
  private boolean started;

  public AlertWatch(NodeSettings node, Sql pooled, List<AlertRule> rules, Duration period) {
    this.scheduler = node.scheduler();
    this.sql = pooled.forScheduler(scheduler);

    this.store = new AlertStore(sql);
    this.rules = rules;
    this.period = period;
    this.loop = new Loop(node, "alerts", this::step);
  }

  /** Puts this node's rules in force, once its jobs are known to the cluster. */
  public synchronized void start() {
    if (!started) {
      List<String> unknown = store.begin(rules);
      if (!unknown.isEmpty()) {
        LOG.warn(
            "The alerts have limits for {}, but no node has had such a job; check the name",
            Wording.names(unknown));
      }
      loop.start();
      started = true;
    }
  }

  public void stop() {
    loop.stop();
  }

  private Duration step() {
    Optional<AlertStore.State> due = store.due(period);
    if (due.isPresent()) {
      check(due.get());
    }
    return period;
  }

  private void check(AlertStore.State state) {
    long now = state.now().toEpochMilli();
    List<OpenProblems.Open> before =
        List.of(StoredJson.read(state.open(), OpenProblems.Open[].class));
    Collection<OpenProblems.Sighting> seen = look(state);
    Set<List<Object>> inSight =
        seen.stream().map(sighting -> sighting.notice().key()).collect(Collectors.toSet());
    Set<OpenProblems.Open> unmended =
        store.unmended(
            before.stream().filter(open -> !inSight.contains(open.notice().key())).toList());
    var after =
        new OpenProblems(before, seen, unmended::contains, now, period.multipliedBy(CALM_CHECKS));
    String open = StoredJson.write(after.open);
    if (after.raised.isEmpty() && after.recovered.isEmpty()) {
      store.save(state, open);
      return;
    }
    List<QueuedTask> news =
        AlertDelivery.tasks(new News(scheduler, now, after.raised, after.recovered));
    sql.inTransaction(
            own ->
                new AlertStore(own).saveFirst(state, open)
                    ? EnqueueStore.batches(news).stream().map(new EnqueueStore(own)::add).toList()
                    : List.<EnqueueStore.Added>of())
        .forEach(added -> CommitHints.afterCommit(sql, added.transaction(), false));
  }

  /**
   * What is wrong now, and the runs that failed since the last check even if a later one succeeded.
   */
  private Collection<OpenProblems.Sighting> look(AlertStore.State state) {
    ProblemView view = new ProblemView(sql);
    ProblemView.Rules inForce = view.rules(List.of());
    Map<List<Object>, OpenProblems.Sighting> seen = new LinkedHashMap<>();
    for (ProblemView.Found problem : view.read(inForce)) {
      Notice notice = Notice.of(problem);
      Duration patience =
          problem.kind() == Kind.NO_NODE
              ? inForce.allowed(problem.job(), Kind.NO_NODE, Optional.of(NODELESS)).orElseThrow()
              : Duration.ZERO;
      long failedAt = problem.failedAt().map(Instant::toEpochMilli).orElse(0L);
      seen.put(notice.key(), new OpenProblems.Sighting(notice, patience, failedAt));
    }
    for (AlertStore.Failure run : store.failedSince(state.checkedAt(), period)) {
      var notice =
          new Notice(
              Kind.FAILED,
              run.job(),
              run.id(),
              ProblemView.failure(run.number(), run.failedTasks(), run.error()));
      if (inForce.watches(run.job(), Kind.FAILED)) {
        seen.put(
            notice.key(),
            new OpenProblems.Sighting(notice, Duration.ZERO, run.finishedAt().toEpochMilli()));
      }
    }
    // News of the delivery's own trouble could only queue up behind it.
    return seen.values().stream()
        .filter(sighting -> !sighting.notice().job().equals(AlertDelivery.QUEUE.name()))
        .toList();
  }
}
