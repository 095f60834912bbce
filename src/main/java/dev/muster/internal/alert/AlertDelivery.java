package dev.muster.internal.alert;

import dev.muster.alert.AlertHandler;
import dev.muster.internal.text.Checks;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.queue.QueuedTask;
import dev.muster.queue.TaskQueue;
import java.time.Duration;
import java.util.List;

/** The queue that delivers alerts, one at a time and in order, for about two days of retries. */
public final class AlertDelivery {
  static final TaskQueue<News> QUEUE = TaskQueue.of("muster.alerts", News.class);

  private AlertDelivery() {}

  public static Job job(AlertHandler handler) {
    return QUEUE
        .job((task, news) -> handler.handle(news))
        .retry(RetryPolicy.attempts(600).withBackoff(Duration.ofSeconds(1), Duration.ofMinutes(5)))
        .taskTimeout(Duration.ofMinutes(1))
        .priority(Integer.MAX_VALUE)
        .build();
  }

  /** One task, unless that could pass a payload's limit. */
  static List<QueuedTask> tasks(News news) {
    return Checks.storedBytes(StoredJson.write(news)) < Checks.MAX_TEXT_BYTES
        ? List.of(QUEUE.task(news).group("all"))
        : news.halves().stream().flatMap(half -> tasks(half).stream()).toList();
  }
}
