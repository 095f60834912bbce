package dev.muster.control;

import dev.muster.admin.Admin;
import dev.muster.admin.StepInfo;
import dev.muster.internal.text.Wording;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.Job;
import dev.muster.job.Task;
import dev.muster.job.TaskSource;
import dev.muster.workflow.Needs;
import dev.muster.workflow.Workflow;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The nightly close for a few tenants. It notes what has run, and fails where it is told to. */
public final class NightlyClose {
  /** As {@code step/task}, in the order in which they succeeded. */
  public final List<String> done = new CopyOnWriteArrayList<>();

  public final Set<String> broken = ConcurrentHashMap.newKeySet();
  final Map<String, CountDownLatch> held = new ConcurrentHashMap<>();
  final List<String> tenants = new CopyOnWriteArrayList<>(List.of("acme", "bolt", "cask"));
  volatile int rate = 2;

  final Job fx = step("fx", TaskSource.of("fx"), task -> "" + rate);
  final Job meter =
      step("meter", plan -> tenants.forEach(plan::add), task -> "" + task.name().charAt(0) % 96);
  final Job invoice =
      step(
          "invoice",
          plan -> tenants.forEach(plan::add),
          task ->
              ""
                  + Integer.parseInt(task.resultOf("fx").orElseThrow())
                      * task.resultOf("meter").map(Integer::parseInt).orElse(100));
  final Job mail =
      step(
          "mail",
          TaskSource.of("acme", "bolt", "cask"),
          task -> task.resultOf("invoice").orElseThrow());
  final Job summary =
      step(
          "summary",
          TaskSource.of("summary"),
          task ->
              "" + task.results("invoice").mapToInt(left -> Integer.parseInt(left.text())).sum());

  public Workflow workflow() {
    return Workflow.named("close")
        .step(fx)
        .step(meter)
        .step(invoice, Needs.all(fx), Needs.each(meter))
        .step(mail, Needs.each(invoice))
        .step(summary, Needs.all(invoice));
  }

  public Job step(String name, TaskSource tasks, Function<Task, String> result) {
    return Job.named(name)
        .tasks(tasks)
        .handler(
            task -> {
              String id = name + "/" + task.name();
              CountDownLatch latch = held.get(id);
              while (latch != null && !latch.await(10, TimeUnit.MILLISECONDS)) {
                if (task.shouldStop()) {
                  return;
                }
              }
              task.result(result.apply(task));
              if (broken.contains(id)) {
                throw new DoNotRetryException("bad data");
              }
              done.add(id);
            })
        .build();
  }

  CountDownLatch hold(String id) {
    return held.computeIfAbsent(id, any -> new CountDownLatch(1));
  }

  static StepInfo step(Admin admin, long run, String name) {
    return admin.steps(run).stream()
        .filter(step -> step.name().equals(name))
        .findFirst()
        .orElseThrow();
  }

  static long runOf(Admin admin, long run, String step) {
    return step(admin, run, step).runId().orElseThrow();
  }

  static String states(Admin admin, long run) {
    return admin.steps(run).stream()
        .map(step -> step.name() + " " + Wording.word(step.state()))
        .collect(Collectors.joining(", "));
  }

  static List<String> results(Admin admin, long run, String step) {
    return admin
        .results(runOf(admin, run, step))
        .map(left -> left.task() + "=" + left.text())
        .sorted()
        .toList();
  }
}
