package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.text.Checks;
import dev.muster.job.TableName;
import dev.muster.job.TaskSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A task to insert, with a sweep's estimate of its rows, or -1. */
public record NewTask(TaskKind kind, TaskSpec spec, long estimate) {
  private static final int FIELDS = 7;

  public static NewTask work(TaskSpec spec) {
    return new NewTask(TaskKind.WORK, Checks.given("task", spec), -1);
  }

  /** Roughly the memory that it takes. */
  public int bytes() {
    return 100 + 2 * (spec.name().length() + spec.payload().map(String::length).orElse(0));
  }

  /** The size of its name and payload in UTF-8. */
  public long textBytes() {
    return Checks.storedBytes(spec.name()) + spec.payload().map(Checks::storedBytes).orElse(0L);
  }

  static SqlCall bindAll(SqlCall call, List<NewTask> tasks) {
    return call.bind("names", Columns.strings(tasks, task -> task.spec.name()))
        .bind(
            "kinds",
            column(tasks, task -> task.kind == TaskKind.WORK ? null : Columns.word(task.kind)))
        .bind("payloads", column(tasks, task -> task.spec.payload().orElse(null)))
        .bind("databases", column(tasks, task -> task.spec.database().orElse(null)))
        .bind("schemas", column(tasks, task -> task.spec.schema().orElse(null)))
        .bind("tables", column(tasks, task -> task.spec.table().map(TableName::name).orElse(null)))
        .bind(
            "quoted", column(tasks, task -> task.spec.table().map(TableName::quoted).orElse(null)))
        .bind("estimates", column(tasks, task -> task.estimate < 0 ? null : task.estimate));
  }

  /** The form in which a progress row carries tasks that were added with its commit. */
  public static String[] toOutbox(List<NewTask> tasks) {
    return tasks.stream()
        .flatMap(
            task ->
                Stream.of(
                    task.kind.name(),
                    task.spec.name(),
                    task.spec.payload().orElse(null),
                    task.spec.database().orElse(null),
                    task.spec.schema().orElse(null),
                    task.spec.table().map(TableName::name).orElse(null),
                    task.spec.table().map(TableName::quoted).orElse(null)))
        .toArray(String[]::new);
  }

  public static List<NewTask> fromOutbox(List<String> outbox) {
    List<NewTask> tasks = new ArrayList<>();
    for (int i = 0; i < outbox.size(); i += FIELDS) {
      List<String> f = outbox.subList(i, i + FIELDS);
      TaskSpec spec =
          f.get(2) == null
              ? TaskSpec.named(f.get(1))
              : TaskSpec.named(f.get(1)).withPayload(f.get(2));
      if (f.get(5) != null) {
        spec = spec.withTable(TableName.of(f.get(3), f.get(4), f.get(5), f.get(6)));
      } else if (f.get(4) != null) {
        spec = spec.withSchema(f.get(3), f.get(4));
      } else if (f.get(3) != null) {
        spec = spec.withDatabase(f.get(3));
      }
      tasks.add(new NewTask(TaskKind.valueOf(f.get(0)), spec, -1));
    }
    return tasks;
  }

  /** {@code unnest} pads a short array with nulls, so a column of nulls need not be sent. */
  private static String[] column(
      List<NewTask> tasks, Function<NewTask, ? extends @Nullable Object> value) {
    return tasks.stream().allMatch(task -> value.apply(task) == null)
        ? new String[0]
        : Columns.strings(tasks, value);
  }
}
