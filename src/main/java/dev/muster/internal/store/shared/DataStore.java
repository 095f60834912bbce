package dev.muster.internal.store.shared;

import dev.muster.internal.sql.Sql;
import dev.muster.internal.sql.SqlCall;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Key/field data, shared by every scheduler in the schema. */
public record DataStore(Sql sql) {
  private static final int MAX_FIELDS_READ = 100_000;
  private static final int MAX_KEY = 200;

  private static final String SET =
      """
      INSERT INTO muster_data (key, field, value) VALUES (:key, :field, :value)
      ON CONFLICT (key, field) DO UPDATE SET value = excluded.value""";

  // Nothing is cast unless it will fit, as the server's own refusal would quote the value.
  private static final String INCREMENT =
      """
      INSERT INTO muster_data AS d (key, field, value) VALUES (:key, :field, :delta::text)
      ON CONFLICT (key, field) DO UPDATE SET value = (d.value::numeric + :delta)::text
      WHERE CASE WHEN d.value ~ '^[ \\t\\r\\n]*[-+]?[0-9]{1,19}[ \\t\\r\\n]*$'
                 THEN d.value::numeric + :delta BETWEEN -9223372036854775808 AND 9223372036854775807 END
      RETURNING value::bigint""";

  private static final String SET_IF_ABSENT =
      "INSERT INTO muster_data (key, field, value) VALUES (:key, :field, :value) ON CONFLICT DO NOTHING RETURNING 1";

  private static final String SET_IF_EQUAL =
      "UPDATE muster_data SET value = :value WHERE key = :key AND field = :field AND value = :expected RETURNING 1";

  public Optional<String> get(String key, String field) {
    return call("SELECT value FROM muster_data WHERE key = :key AND field = :field", key, field)
        .readFirst(row -> row.getString(1));
  }

  public Map<String, String> getAll(String key) {
    var rows =
        call(
                "SELECT field, value FROM muster_data WHERE key = :key ORDER BY field LIMIT :limit",
                key)
            .bind("limit", MAX_FIELDS_READ + 1)
            .read(row -> Map.entry(row.getString(1), row.getString(2)));
    if (rows.size() > MAX_FIELDS_READ) {
      throw new MusterException(
          "data key %s has more than %s fields; read them one by one"
              .formatted(Texts.quote(key), MAX_FIELDS_READ));
    }
    Map<String, String> fields = new LinkedHashMap<>();
    rows.forEach(entry -> fields.put(entry.getKey(), entry.getValue()));
    return Collections.unmodifiableMap(fields);
  }

  public void set(String key, String field, String value) {
    call(SET, key, field).bind("value", Checks.text("data value", value)).write();
  }

  public long increment(String key, String field, long delta) {
    return call(INCREMENT, key, field)
        .bind("delta", delta)
        .writeFirst(row -> row.getLong(1))
        .orElseThrow(
            () ->
                new MusterException(
                    "field %s of data key %s is not a whole number, or adding %s would overflow a long; set it to one first"
                        .formatted(Texts.quote(field), Texts.quote(key), delta)));
  }

  public boolean compareAndSet(String key, String field, @Nullable String expected, String value) {
    return call(expected == null ? SET_IF_ABSENT : SET_IF_EQUAL, key, field)
        .bind("expected", expected == null ? null : Checks.text("expected data value", expected))
        .bind("value", Checks.text("data value", value))
        .write();
  }

  public void delete(String key) {
    call("DELETE FROM muster_data WHERE key = :key", key).write();
  }

  public void delete(String key, String field) {
    call("DELETE FROM muster_data WHERE key = :key AND field = :field", key, field).write();
  }

  private SqlCall call(String statement, String key) {
    return sql.statement(statement).bind("key", Checks.exactName("data key", key, MAX_KEY));
  }

  private SqlCall call(String statement, String key, String field) {
    return call(statement, key)
        .bind("field", Checks.exactName("data field", field, Checks.MAX_TASK_NAME));
  }
}
