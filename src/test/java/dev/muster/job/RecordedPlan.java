package dev.muster.job;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Collects what a task source plans. */
final class RecordedPlan implements TaskPlan {
  final List<TaskSpec> tasks = new ArrayList<>();
  final List<String> deferred = new ArrayList<>();
  private final String only;

  private RecordedPlan(String only) {
    this.only = only;
  }

  static RecordedPlan of(TaskSource source) throws Exception {
    return ofDeferred(source, null);
  }

  static RecordedPlan ofDeferred(TaskSource source, String database) throws Exception {
    RecordedPlan plan = new RecordedPlan(database);
    source.plan(plan);
    return plan;
  }

  List<String> names() {
    return tasks.stream().map(TaskSpec::name).toList();
  }

  @Override
  public void add(TaskSpec task) {
    tasks.add(task);
  }

  @Override
  public void deferDatabase(String database) {
    deferred.add(database);
  }

  @Override
  public Optional<String> deferredDatabase() {
    return Optional.ofNullable(only);
  }

  @Override
  public String job() {
    return "job";
  }

  @Override
  public long runId() {
    return 1;
  }

  @Override
  public long runNumber() {
    return 1;
  }

  @Override
  public Instant fireTime() {
    return Instant.EPOCH;
  }

  @Override
  public Map<String, String> parameters() {
    return Map.of();
  }

  @Override
  public Optional<String> resultOf(String step) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Stream<TaskResult> results(String step) {
    throw new UnsupportedOperationException();
  }
}
