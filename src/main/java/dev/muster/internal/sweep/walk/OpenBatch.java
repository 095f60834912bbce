package dev.muster.internal.sweep.walk;

import dev.muster.internal.sweep.key.KeyReader;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.template.TableUses;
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
import java.util.function.Function;

/** A batch while its handler runs. */
public final class OpenBatch implements SweepBatch {
  private final SweepSettings settings;
  private final RunContext run;
  private final KeyedTable table;
  private final KeyReader.Counted keys;
  private final Connection connection;
  private long changed;
  private boolean reachedRows;
  private volatile boolean over;

  public OpenBatch(
      SweepSettings settings,
      RunContext run,
      KeyedTable table,
      KeyReader.Counted keys,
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
    StatementTarget target = new StatementTarget(table, sql);
    long deleted = target.mayMoveRows() ? deletedSoFar() : 0;
    long rows = checked(fill(sql, target, values)).execute(open());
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
    return query(
        SqlTemplate.ofStatements(
            "SELECT "
                + settings.columns()
                + " FROM "
                + from
                + " WHERE {range} ORDER BY "
                + table.order("", "")),
        reader);
  }

  @Override
  public <T> List<T> query(String sql, RowReader<T> reader) throws SQLException {
    return query(parse(sql), reader);
  }

  private <T> List<T> query(SqlTemplate sql, RowReader<T> reader) throws SQLException {
    List<T> rows = checked(fill(sql, Map.of())).query(open(), reader);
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

  public BoundSql fill(SqlTemplate statements, Map<String, ?> more) {
    return fill(statements, new StatementTarget(table, statements), more);
  }

  private BoundSql fill(SqlTemplate statements, StatementTarget target, Map<String, ?> more) {
    return fill(
        settings,
        run,
        statements,
        target,
        more,
        qualifier -> table.covering(keys.range(), qualifier));
  }

  /** Fills the statements, with {@code keys} giving the condition on the key for a qualifier. */
  public static BoundSql fill(
      SweepSettings settings,
      RunContext run,
      SqlTemplate statements,
      StatementTarget target,
      Map<String, ?> more,
      Function<String, BoundSql> keys) {
    SqlTemplate filter = settings.filter();
    Map<String, Object> values = settings.valuesWith(run.parameters());
    values.putAll(more);
    statements.refuseQuotedValues(values.keySet(), filter);
    if (filter != null) {
      filter.refuseQuotedValues(values.keySet(), statements);
    }
    var batch =
        new SqlTemplate.Batch() {
          @Override
          public String table(TableUses.Role role) {
            return target.table(role);
          }

          @Override
          public BoundSql range(int token, String qualifier) {
            BoundSql range = new BoundSql().add(target.part(token)).add(keys.apply(qualifier));
            // The line break ends a comment that the filter may close with.
            return filter == null
                ? range
                : range
                    .add(" AND (")
                    .add(filter.fill(this, run.fireTime(), settings.valuesWith(run.parameters())))
                    .add("\n)");
          }
        };
    return statements.fill(batch, run.fireTime(), values);
  }

  private BoundSql checked(BoundSql sql) {
    return sql.add("\n; ").add(table.route().checkName());
  }

  private long deletedSoFar() throws SQLException {
    return new BoundSql()
        .add(
            "SELECT pg_stat_get_xact_tuples_deleted("
                + table.route().facts().table().oid()
                + "::oid)")
        .query(open(), row -> row.getLong(1))
        .get(0);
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
