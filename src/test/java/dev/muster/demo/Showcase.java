package dev.muster.demo;

import dev.muster.admin.Admin;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.TaskSource;
import dev.muster.queue.TaskQueue;
import dev.muster.workflow.Needs;
import dev.muster.workflow.Workflow;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** More work for the dashboard to show beside the sweep. It touches no table. */
final class Showcase {
  private static final TaskQueue<String> WEBHOOKS = TaskQueue.of("webhooks", String.class);
  private static final List<String> CUSTOMERS = List.of("acme", "globex", "initech");
  private static final int ORDERS = 60;
  private static final String CLOSE = "close";

  private Showcase() {}

  /** Runs in each node. One delivery fails for good, so that there is a log to read. */
  static List<Job> jobs() {
    return List.of(
        WEBHOOKS
            .job(
                (task, order) -> {
                  task.log("Posting " + order);
                  Thread.sleep(100);
                  if (order.equals("order 7")) {
                    task.log("The endpoint answered 503, and asked for another try");
                    throw new IllegalStateException("HTTP 503");
                  }
                })
            .retry(RetryPolicy.attempts(2))
            .maxRunning(1)
            .build(),
        close());
  }

  /** One customer's metering fails, which holds up only its own invoice and the summary. */
  private static Job close() {
    Job rates = Job.named("rates").handler(task -> Thread.sleep(300)).build();
    Job meter =
        Job.named("meter")
            .tasks(TaskSource.of(CUSTOMERS))
            .retry(RetryPolicy.NONE)
            .handler(
                task -> {
                  task.log("Reading the usage of " + task.name());
                  Thread.sleep(500);
                  if (task.name().equals("globex")) {
                    throw new IllegalStateException("a reading is negative");
                  }
                })
            .build();
    Job invoice =
        Job.named("invoice")
            .tasks(TaskSource.of(CUSTOMERS))
            .handler(task -> Thread.sleep(400))
            .build();
    Job summary = Job.named("summary").handler(task -> {}).build();
    return Workflow.named(CLOSE)
        .step(rates)
        .step(meter)
        .step(invoice, Needs.all(rates), Needs.each(meter))
        .step(summary, Needs.all(invoice))
        .job()
        .build();
  }

  /** One close, and an order every five seconds for five minutes, after ten at once. */
  static void begin(Admin admin) {
    admin.trigger(CLOSE);
    admin.enqueue(
        IntStream.range(-10, ORDERS)
            .mapToObj(
                i ->
                    WEBHOOKS
                        .task("order " + (i + 11))
                        .group(CUSTOMERS.get(Math.floorMod(i, CUSTOMERS.size())))
                        .after(Duration.ofSeconds(5L * Math.max(0, i))))
            .toList());
  }
}
