package dev.muster;

import dev.muster.admin.JobProblem.Kind;
import dev.muster.alert.AlertHandler;
import dev.muster.internal.admin.AlertRule;
import dev.muster.internal.alert.AlertDelivery;
import dev.muster.internal.alert.AlertWatch;
import dev.muster.internal.runtime.NodeSettings;
import dev.muster.internal.text.Checks;
import dev.muster.job.Job;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Who is told of problems, and after how long. Give the same to every node.
 *
 * <pre>{@code
 * builder.alerts(Alerts.to(AlertWebhook.to(url)).after("backfill", Kind.TOO_LONG, Duration.ofHours(6)));
 * }</pre>
 */
public final class Alerts {
  private final AlertHandler handler;
  private final Map<List<Object>, AlertRule> rules = new LinkedHashMap<>();
  private Duration period = Duration.ofSeconds(15);

  private Alerts(AlertHandler handler) {
    this.handler = handler;
  }

  /** Tells the handler of every job's problems, by the default limits. */
  public static Alerts to(AlertHandler handler) {
    return new Alerts(Checks.given("alert handler", handler));
  }

  /** How long any job may be overdue, running, backed up or without a node before that is told. */
  public Alerts after(Kind kind, Duration limit) {
    return limit("", kind, limit);
  }

  /** The same for one job. */
  public Alerts after(String job, Kind kind, Duration limit) {
    return limit(Checks.name("job name", job), kind, limit);
  }

  /** Makes that no problem of this job's, for the dashboard and {@code muster check} too. */
  public Alerts ignore(String job, Kind kind) {
    return rule(
        new AlertRule(Checks.name("job name", job), Checks.given("kind", kind), Optional.empty()));
  }

  /**
   * How often the cluster looks. The default is 15 seconds. A recovery is told after four looks.
   */
  public Alerts checkEvery(Duration period) {
    this.period = Checks.atLeast("checkEvery", period, Duration.ofMillis(10));
    return this;
  }

  Job job() {
    return AlertDelivery.job(handler);
  }

  AlertWatch watch(NodeSettings node, PostgresDistributeFeature distribute) {
    return new AlertWatch(node, distribute.sql(), List.copyOf(rules.values()), period);
  }

  private Alerts limit(String job, Kind kind, Duration limit) {
    if (Checks.given("kind", kind) == Kind.FAILED) {
      throw new IllegalArgumentException(
          "a failure is told at once, so FAILED takes no limit; to be spared a job's, call ignore");
    }
    return rule(
        new AlertRule(
            job, kind, Optional.of(Checks.atLeast("the alert's limit", limit, Duration.ZERO))));
  }

  private Alerts rule(AlertRule rule) {
    rules.put(List.of(rule.job(), rule.kind()), rule);
    return this;
  }
}
