package dev.muster.internal.alert;

import dev.muster.admin.Admin;
import dev.muster.admin.TriggerRequest;
import dev.muster.alert.AlertHandler;
import dev.muster.internal.text.Checks;
import dev.muster.job.Job;
import dev.muster.job.OverlapPolicy;
import dev.muster.job.RetryPolicy;
import java.sql.Connection;
import java.time.Duration;
import java.util.Objects;

/** The job that delivers alerts, one at a time and in order, for about two days of retries. */
public final class AlertDelivery {
  static final String JOB = "muster.alerts";

  private static final String PARAMETER = "alert";
  private static final int MAX_BYTES = Checks.MAX_PARAMETER_BYTES - 100;

  private AlertDelivery() {}

  public static Job job(AlertHandler handler) {
    return Job.named(JOB)
        .handler(
            task ->
                handler.handle(
                    StoredJson.read(
                        Objects.requireNonNull(task.parameters().get(PARAMETER)), News.class)))
        .overlap(OverlapPolicy.queue(10_000))
        .retry(RetryPolicy.attempts(600).withBackoff(Duration.ofSeconds(1), Duration.ofMinutes(5)))
        .taskTimeout(Duration.ofMinutes(1))
        .priority(Integer.MAX_VALUE)
        .build();
  }

  static void queue(News news, Admin admin, Connection transaction) {
    String json = StoredJson.write(news);
    if (Checks.storedBytes(json) > MAX_BYTES) {
      news.halves().forEach(half -> queue(half, admin, transaction));
    } else {
      admin.trigger(TriggerRequest.of(JOB).parameter(PARAMETER, json), transaction);
    }
  }
}
