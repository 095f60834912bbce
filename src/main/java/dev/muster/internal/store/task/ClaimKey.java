package dev.muster.internal.store.task;

import dev.muster.internal.sql.Columns;
import dev.muster.internal.sql.SqlCall;
import java.util.Collection;
import java.util.function.Function;

/** A task and the token that proves a claim on it. */
public record ClaimKey(long runId, long id, long token) {
  SqlCall bindTo(SqlCall call) {
    return call.bind("run", runId).bind("task", id).bind("token", token);
  }

  static <T> SqlCall bindAll(SqlCall call, Collection<T> items, Function<T, ClaimKey> key) {
    return call.bind("runs", Columns.longs(items, item -> key.apply(item).runId()))
        .bind("tasks", Columns.longs(items, item -> key.apply(item).id()))
        .bind("tokens", Columns.longs(items, item -> key.apply(item).token()));
  }
}
