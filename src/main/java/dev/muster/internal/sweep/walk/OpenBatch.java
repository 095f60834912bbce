package dev.muster.internal.sweep.walk;

import dev.muster.internal.execute.TaskLogs;
import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyRange;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.Parent;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.RunContext;
import dev.muster.job.TableName;
import dev.muster.sweep.BatchHandler;
import dev.muster.sweep.RowReader;
import dev.muster.sweep.SweepBatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A batch while its handler runs. */
public final class OpenBatch implements SweepBatch {
  private final SweepSettings settings;
  private final RunContext run;
  private final KeyedTable table;
  private final BatchKeys keys;
  private final Connection connection;
  private long changed;
  private boolean reachedRows;
  private volatile boolean over;

  public OpenBatch(
      SweepSettings settings,
      RunContext run,
      KeyedTable table,
      BatchKeys keys,
      Connection connection) {
    this.settings = settings;
    this.run = run;
    this.table = table;
    this.keys = keys;
    this.connection = connection;
  }

  /** The handler of a sweep that runs none of the application's code. */
  public record SqlOnly(SqlTemplate sql) implements BatchHandler {
    @Override
    public void handle(SweepBatch batch) throws SQLException {
      ((OpenBatch) batch).execute(sql, Map.of());
    }
  }

  void runWith(BatchHandler handler) throws Exception {
    try {
      handler.handle(this);
    } finally {
      over = true;
    }
  }

  KeyRange range() {
    return keys.range();
  }

  /** A batch of that one key, in the same transaction. */
  OpenBatch of(List<String> key) {
    return new OpenBatch(
        settings, run, table, new BatchKeys(new KeyRange(key, true, key), 1), connection);
  }

  public SweepSettings settings() {
    return settings;
  }

  public KeyedTable keyedTable() {
    return table;
  }

  /** The connection without the guard that a user's handler gets, even once that has returned. */
  public Connection transaction() {
    return connection;
  }

  public long changed() {
    return changed;
  }

  @Override
  public long execute(String sql) throws SQLException {
    return execute(sql, Map.of());
  }

  @Override
  public long execute(String sql, Map<String, ?> values) throws SQLException {
    return execute(parse(sql), Checks.given("values", values));
  }

  public long execute(SqlTemplate sql, Map<String, ?> values) throws SQLException {
    long rows = send(sql, values, filled -> filled.execute(open()));
    changed += rows;
    reachedRows |= rows > 0;
    return rows;
  }

  @Override
  public <T> List<T> rows(RowReader<T> reader) throws SQLException {
    Optional<Parent> parent =
        table.route().parent().filter(found -> !found.bypassable() || !found.columnsLead());
    String from = parent.isPresent() ? "{table}" : table.own();
    String sql = "SELECT %s FROM %s WHERE {range} ORDER BY %s";
    return query(sql.formatted(settings.columns(), from, table.walkOrder()), reader);
  }

  @Override
  public <T> List<T> query(String sql, RowReader<T> reader) throws SQLException {
    List<T> rows = send(parse(sql), Map.of(), filled -> filled.query(open(), reader));
    reachedRows |= !rows.isEmpty();
    return rows;
  }

  @Override
  public Connection connection() {
    reachedRows = true;
    return BatchConnection.guard(open(), this::open);
  }

  /** False if the filter may have left the handler nothing to do. */
  boolean gaveWork() {
    return settings.filter() == null || reachedRows;
  }

  @Override
  public void addChanged(long rows) {
    if (rows < 0) {
      throw new IllegalArgumentException("rows is " + rows + "; pass 0 or more");
    }
    changed += rows;
  }

  @Override
  public TableName table() {
    return table.name();
  }

  @Override
  public List<String> keyColumns() {
    return table.columnNames();
  }

  @Override
  public List<@Nullable String> lowKey() {
    return withNulls(keys.range().low());
  }

  @Override
  public boolean includesLowKey() {
    return keys.range().includesLow();
  }

  @Override
  public List<@Nullable String> highKey() {
    return withNulls(keys.range().high());
  }

  private static List<@Nullable String> withNulls(List<String> key) {
    List<@Nullable String> values = new ArrayList<>(key);
    Collections.replaceAll(values, KeyRange.NULL, null);
    return Collections.unmodifiableList(values);
  }

  @Override
  public int size() {
    return keys.rows();
  }

  @Override
  public String job() {
    return run.job();
  }

  @Override
  public long runId() {
    return run.runId();
  }

  @Override
  public long runNumber() {
    return run.runNumber();
  }

  @Override
  public Instant fireTime() {
    return run.fireTime();
  }

  @Override
  public Map<String, String> parameters() {
    return run.parameters();
  }

  @Override
  public String toString() {
    return Texts.oneLine(table.name().database() + "." + table.name()) + ", keys " + keys.range();
  }

  public StatementTarget target(SqlTemplate sql) {
    return new StatementTarget(
        settings, run, table, sql, qualifier -> table.covering(keys.range(), qualifier));
  }

  /** Likewise, with the table's other rows that pass the filter as the range. */
  public StatementTarget beyond(SqlTemplate sql) {
    return new StatementTarget(settings, run, table, sql, this::outside);
  }

  /** True for the rows that are not in this batch. */
  BoundSql outside(String qualifier) {
    return new BoundSql("(").add(table.covering(keys.range(), qualifier)).add(") IS NOT TRUE");
  }

  private interface Sender<T> {
    T send(BoundSql sql) throws SQLException;
  }

  /** Sends the statements together with a check that they reached the planned table. */
  private <T> T send(SqlTemplate sql, Map<String, ?> values, Sender<T> sender) throws SQLException {
    if (settings.inTableSchema()) {
      SchemaSlip.refuse(settings, table, sql, open());
    }
    StatementTarget target = target(sql);
    BoundSql filled = target.fill(sql, values).add("\n; ").add(table.checkAfterStatement());
    Optional<Parent> parent = target.movesRowsIn();
    if (parent.isEmpty()) {
      return sender.send(filled);
    }
    RowMoves before = RowMoves.count(table.route().oid(), parent.get(), open());
    T result = sender.send(filled);
    RowMoves.count(table.route().oid(), parent.get(), open()).requireNoneSince(before);
    return result;
  }

  private Connection open() {
    if (over) {
      throw new IllegalStateException(
          "this batch is over; use a batch only until its handler returns");
    }
    return connection;
  }

  private static SqlTemplate parse(String sql) {
    try {
      return SqlTemplate.ofStatements(sql);
    } catch (IllegalArgumentException e) {
      throw new DoNotRetryException(String.valueOf(e.getMessage()), e);
    }
  }

  @Override
  public void log(String line) {
    TaskLogs.logOnThisThread(() -> line);
  }
}
