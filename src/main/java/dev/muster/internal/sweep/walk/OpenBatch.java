package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.BatchKeys;
import dev.muster.internal.sweep.key.KeyedTable;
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
import java.util.List;
import java.util.Map;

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

  long changed() {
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
    StatementTarget target = target(sql);
    long deleted = target.mayMoveRows() ? deletedSoFar() : 0;
    long rows = checked(target.fill(sql, values)).execute(open());
    if (target.mayMoveRows() && deletedSoFar() > deleted) {
      throw new DoNotRetryException(
          "the SQL moves rows to another partition, where the sweep could change them again; leave the partition's columns as they are, or move the rows with a DELETE and an INSERT that the sweep's filter then passes over");
    }
    changed += rows;
    reachedRows |= rows > 0;
    return rows;
  }

  @Override
  public <T> List<T> rows(RowReader<T> reader) throws SQLException {
    String from = table.route().detour().isPresent() ? "{table}" : table.own();
    String sql = "SELECT %s FROM %s WHERE {range} ORDER BY %s";
    return query(sql.formatted(settings.columns(), from, table.order("", "")), reader);
  }

  @Override
  public <T> List<T> query(String sql, RowReader<T> reader) throws SQLException {
    SqlTemplate parsed = parse(sql);
    List<T> rows = checked(target(parsed).fill(parsed, Map.of())).query(open(), reader);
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
  public List<String> lowKey() {
    return keys.range().low();
  }

  @Override
  public boolean includesLowKey() {
    return keys.range().includesLow();
  }

  @Override
  public List<String> highKey() {
    return keys.range().high();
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

  private BoundSql checked(BoundSql sql) {
    return sql.add("\n; ").add(table.route().checkName());
  }

  private long deletedSoFar() throws SQLException {
    return new BoundSql("SELECT pg_stat_get_xact_tuples_deleted(" + table.route().oid() + "::oid)")
        .one(open(), row -> row.getLong(1));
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
}
