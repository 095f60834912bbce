package dev.muster.sweep;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.catalog.Selection;
import dev.muster.internal.sweep.archive.Archiver;
import dev.muster.internal.sweep.key.Regulation;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.key.Walk;
import dev.muster.internal.sweep.plan.PassCheck;
import dev.muster.internal.sweep.plan.Remainder;
import dev.muster.internal.sweep.plan.SweepPlanner;
import dev.muster.internal.sweep.plan.TrialRun;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.internal.sweep.walk.RangeWalk;
import dev.muster.internal.sweep.walk.Readings;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Builds a job that walks tables in key order, a batch at a time, on every node. A batch's writes
 * commit together with its checkpoint, so each row is changed exactly once.
 *
 * <pre>{@code
 * Job backfill = Sweep.over(databases).tables("*.orders_*").batchSize(1_000)
 *     .job("backfill", batch -> batch.execute("UPDATE {table} SET cents = amount * 100 WHERE {range}"))
 *     .build();
 * }</pre>
 *
 * <p>Only {@link #tables} is required. Changes after {@link #job} do not reach that job.
 */
public final class Sweep {
  private static final int MAX_BATCH = 1_000_000;
  private static final int MAX_BAD_ROWS = 1_000_000;
  private static final int MAX_KEY_COLUMNS = 32;
  private static final int USUAL_PASSES = 20;
  private static final int USUAL_BATCH = 1_000;

  /** Such a batch pays for a second commit, or a file. */
  private static final int USUAL_BATCH_SENT_AWAY = 10_000;

  private static final Duration SHORTEST = Duration.ofMillis(1);

  private final Databases databases;
  private final List<String> patterns = new ArrayList<>();
  private final List<String> exclusions = new ArrayList<>();
  private final List<String> replicas = new ArrayList<>();
  private final Map<String, Object> values = new HashMap<>();
  private boolean noMatchAllowed;
  private boolean skipKeyless;
  private boolean rowSecurityAllowed;
  private List<String> fromKey = List.of();
  private List<String> toKey = List.of();
  private int batchSize;
  private String columns = "*";
  private @Nullable SqlTemplate filter;
  private boolean readOnly;
  private int maxBatches;
  private int rowsPerSecond;
  private @Nullable Duration maxReplicaLag;
  private @Nullable Predicate<String> backOff;
  private Duration lockTimeout = Duration.ofSeconds(2);
  private Duration statementTimeout = Duration.ofSeconds(30);
  private int maxBadRows;
  private List<String> by = List.of();
  private boolean descending;
  private boolean byPosition;
  private int maxPasses;
  private Duration batchTime = Duration.ZERO;
  private long walRate;
  private int archiveBacklog = -1;
  private int lockWaiters = -1;
  private final Map<String, String> session = new TreeMap<>();
  private boolean inTableSchema;

  private Sweep(Databases databases) {
    this.databases = databases;
  }

  /** Starts a sweep over PostgreSQL databases. */
  public static Sweep over(Databases databases) {
    return new Sweep(Checks.given("databases", databases));
  }

  /**
   * Adds the tables that these patterns match, as in {@link Databases#tables}, and the tables that
   * inherit from them.
   */
  public Sweep tables(String... patterns) {
    Selection.of(Selection.Target.TABLES_WITH_HEIRS, patterns);
    Collections.addAll(this.patterns, patterns);
    return this;
  }

  /** Leaves out the tables that these patterns match, with their partitions and heirs. */
  public Sweep excluding(String... patterns) {
    Collections.addAll(exclusions, Checks.given("patterns", patterns));
    return this;
  }

  /** Accepts a pattern that matches nothing, which otherwise fails the run. */
  public Sweep allowingNoMatch() {
    noMatchAllowed = true;
    return this;
  }

  /** Leaves out tables with no usable key, which otherwise fail the run before any work starts. */
  public Sweep skippingKeylessTables() {
    skipKeyless = true;
    return this;
  }

  /**
   * Visits only the rows that row-level security lets the database user see. Otherwise a table
   * whose policies apply to that user fails the run before any work starts.
   */
  public Sweep allowingRowSecurity() {
    rowSecurityAllowed = true;
    return this;
  }

  /** The least key to visit: a value for the key's first column, and perhaps for the next ones. */
  public Sweep fromKey(Object... key) {
    fromKey = bound("fromKey", key);
    return this;
  }

  /** The greatest key to visit: a value for the key's first column, and perhaps the next ones. */
  public Sweep toKey(Object... key) {
    toKey = bound("toKey", key);
    return this;
  }

  /**
   * Walks the index that starts with these columns, in place of the table's key, and only the
   * stretch of it that {@link #where} selects. It need not be unique, and may hold nulls.
   */
  public Sweep by(String... columns) {
    Checks.between(
        "the number of columns in by", Checks.given("columns", columns).length, 1, MAX_KEY_COLUMNS);
    by =
        Arrays.stream(columns)
            .map(name -> Identifiers.read(Checks.name("column name", name)))
            .toList();
    return this;
  }

  /** Walks from the greatest key to the least. */
  public Sweep descending() {
    descending = true;
    return this;
  }

  /**
   * Walks a table that has no key, or lacks the index of {@link #by}, in the order of its pages. It
   * implies {@link #untilDone}, with 20 passes unless that says otherwise, and needs PostgreSQL 14.
   */
  public Sweep byPosition() {
    byPosition = true;
    return this;
  }

  /**
   * Passes over the tables again until no row passes the filter, and fails the run if that takes
   * more passes than this. A batch must take the rows that it changes out of the filter. A row that
   * a foreign key still holds is left to the next pass.
   */
  public Sweep untilDone(int maxPasses) {
    this.maxPasses = Checks.between("maxPasses", maxPasses, 1, 100_000);
    return this;
  }

  /** Runs the sweep's SQL and filter under a server setting, as after {@code SET LOCAL}. */
  public Sweep setting(String name, String value) {
    session.put(
        Checks.name("setting name", name), Checks.text("setting " + Texts.quote(name), value));
    return this;
  }

  /**
   * Looks for unqualified names in the swept table's schema first. A table that the SQL names and
   * that schema lacks is refused, so that no tenant is filled from another schema's.
   */
  public Sweep inTableSchema() {
    inTableSchema = true;
    return this;
  }

  /**
   * How many rows a batch covers, before any filter. The default is 1,000; for an archive to
   * another database or to files, without children, it is 10,000.
   */
  public Sweep batchSize(int rows) {
    batchSize = Checks.between("batchSize", rows, 1, MAX_BATCH);
    return this;
  }

  /**
   * The columns that {@link SweepBatch#rows} reads; by default all. As in SQL, a name is folded to
   * lower case unless it is in double quotes.
   */
  public Sweep columns(String... names) {
    Checks.between("the number of columns", Checks.given("columns", names).length, 1, 1_600);
    columns =
        Arrays.stream(names)
            .map(name -> Identifiers.quote(Identifiers.read(Checks.name("column name", name))))
            .collect(Collectors.joining(", "));
    return this;
  }

  /**
   * Narrows {@code {range}} and {@link SweepBatch#rows} to rows that meet an SQL condition, which
   * may use named values. Batches are still cut by key, so a rare match makes none of them longer.
   */
  public Sweep where(String condition) {
    if (filter != null) {
      throw new IllegalStateException("the sweep already has a filter; join the two with AND");
    }
    filter = SqlTemplate.ofFilter(condition);
    return this;
  }

  /** A value for {@code {name}} in the SQL, unless the run has a parameter of that name. */
  public Sweep value(String name, Object value) {
    String clean = Checks.name("value name", name);
    if (SqlTemplate.isReserved(clean)) {
      throw new IllegalArgumentException(
          "the sweep fills in {" + clean + "} itself; give the value another name");
    }
    values.put(clean, Checks.given("value " + Texts.quote(clean), value));
    return this;
  }

  /**
   * Runs each batch in a read-only transaction and writes nothing to the swept databases, which may
   * be replicas. After a crash, the last batch may be handled again.
   */
  public Sweep readOnly() {
    readOnly = true;
    return this;
  }

  /** The most batches that run at once on one database, in the whole cluster. */
  public Sweep maxConcurrentBatches(int batches) {
    maxBatches = Checks.between("maxConcurrentBatches", batches, 1, 100_000);
    return this;
  }

  /** The most rows a second that are visited in one database, by the whole cluster. */
  public Sweep maxRowsPerSecond(int rows) {
    rowsPerSecond = Checks.between("maxRowsPerSecond", rows, 1, Integer.MAX_VALUE);
    return this;
  }

  /**
   * Starts no batch in a database while one of its streaming replicas is further behind than this,
   * even if it has stopped answering or has disconnected during the run. The database user needs
   * the role {@code pg_monitor}.
   */
  public Sweep maxReplicaLag(Duration lag) {
    maxReplicaLag = Checks.atLeast("maxReplicaLag", lag, SHORTEST);
    return this;
  }

  /**
   * Makes only these replicas count for {@link #maxReplicaLag}, each by its {@code
   * application_name} or the name of its slot. No batch starts in a database while one of them is
   * not streaming from it.
   */
  public Sweep replicas(String... names) {
    Checks.between("the number of replicas", Checks.given("replicas", names).length, 1, 1_000);
    Arrays.stream(names).map(name -> Checks.name("replica name", name)).forEach(replicas::add);
    return this;
  }

  /**
   * Sizes each batch to take about this long, starting from {@link #batchSize}. It grows to no more
   * than 50,000 rows, or that size if it is greater.
   */
  public Sweep targetBatchTime(Duration time) {
    batchTime = Checks.atLeast("targetBatchTime", time, SHORTEST);
    return this;
  }

  /** Waits as long as it takes to keep all that a server writes to its WAL below this rate. */
  public Sweep maxWalBytesPerSecond(long bytes) {
    if (bytes < 1) {
      throw new IllegalArgumentException("maxWalBytesPerSecond is " + bytes + "; use 1 or more");
    }
    walRate = bytes;
    return this;
  }

  /**
   * Starts no batch while more WAL files than this wait to be archived. The server must archive,
   * and the database user needs the role {@code pg_monitor}.
   */
  public Sweep maxArchiveBacklog(int files) {
    archiveBacklog = Checks.between("maxArchiveBacklog", files, 0, 1_000_000);
    return this;
  }

  /** Halves the batch and rests when more sessions than this were waiting for its locks. */
  public Sweep maxLockWaiters(int sessions) {
    lockWaiters = Checks.between("maxLockWaiters", sessions, 0, 100_000);
    return this;
  }

  /** Starts no batch in a database while the condition holds for its name. Asked before each. */
  public Sweep backOffWhile(Predicate<String> condition) {
    Checks.given("condition", condition);
    backOff = backOff == null ? condition : backOff.or(condition);
    return this;
  }

  /** How long a statement waits for a lock before its batch is halved. The default is 2 seconds. */
  public Sweep lockTimeout(Duration timeout) {
    lockTimeout = Checks.atLeast("lockTimeout", timeout, SHORTEST);
    return this;
  }

  /** How long a statement runs before its batch is halved. The default is 30 seconds. */
  public Sweep statementTimeout(Duration timeout) {
    statementTimeout = Checks.atLeast("statementTimeout", timeout, SHORTEST);
    return this;
  }

  /**
   * Narrows a failing batch down to its bad rows, records their keys and passes over them. A run
   * that finds more than {@code limit} fails.
   */
  public Sweep skipBadRows(int limit) {
    maxBadRows = Checks.between("the limit of skipBadRows", limit, 1, MAX_BAD_ROWS);
    return this;
  }

  /** A job that gives each batch to the handler. Add a schedule or policies, then build it. */
  public Job.Builder job(String name, BatchHandler handler) {
    return job(name, settings(), Checks.given("handler", handler));
  }

  /** A job that runs the SQL on each batch, as {@link SweepBatch#execute(String)} does. */
  public Job.Builder job(String name, String sql) {
    BatchHandler handler = new OpenBatch.SqlOnly(SqlTemplate.ofStatements(sql));
    return job(name, settings(), handler);
  }

  /**
   * A job that moves the rows which pass the filter to the archive. A copy to another database or
   * to files is {@link #readOnly} by itself.
   */
  public Job.Builder job(String name, Archive archive) {
    Archiver archiver = Checks.given("archive", archive).archiver();
    boolean outside = archiver.destination().isOutside();
    boolean onlyReads = outside && archiver.copyOnly() && maxPasses == 0 && !byPosition;
    SweepSettings settings =
        settings(
            readOnly || onlyReads,
            outside && !archiver.children() ? USUAL_BATCH_SENT_AWAY : USUAL_BATCH);
    return job(name, settings, archiver.fitting(settings));
  }

  private Job.Builder job(String name, SweepSettings settings, BatchHandler handler) {
    Readings readings = new Readings(Set.copyOf(replicas));
    Job.Builder job =
        Job.named(name)
            .tasks(new SweepPlanner(settings, handler))
            .handler(PassCheck.around(settings, RangeWalk.handler(settings, handler, readings)));
    return maxBatches == 0 ? job : job.maxRunningPerDatabase(maxBatches);
  }

  /**
   * Finds what a run would visit now. It writes nothing, and needs no cluster.
   *
   * @throws dev.muster.job.MusterException if a database does not answer, or a pattern or key bound
   *     is refused
   */
  public SweepPreview preview() {
    return SweepPreview.of(settings());
  }

  /**
   * Counts the rows that pass the filter now, by table. It reads the tables and no record of a run,
   * so it needs no cluster and holds however long ago the sweep ran.
   *
   * @throws dev.muster.job.MusterException if a table cannot be counted
   */
  public Map<String, Long> remaining() {
    return SweepPreview.reading(new Remainder(settings(), TrialRun.with(Map.of()))::everywhere);
  }

  /**
   * A gate for a deploy or a migration that relies on the sweep.
   *
   * @throws dev.muster.job.MusterException unless nothing is {@link #remaining}
   */
  public void requireDone() {
    List<String> left =
        remaining().entrySet().stream()
            .filter(table -> table.getValue() > 0)
            .map(table -> table.getKey() + ": " + Wording.count(table.getValue(), "row"))
            .toList();
    if (!left.isEmpty()) {
      throw new MusterException(
          "rows still pass the filter (" + Wording.names(left) + "); finish the sweep first");
    }
  }

  private SweepSettings settings() {
    return settings(readOnly, USUAL_BATCH);
  }

  private SweepSettings settings(boolean onlyReads, int usualBatch) {
    if (patterns.isEmpty()) {
      throw new IllegalStateException("the sweep has no tables; call tables(...) first");
    }
    if (!replicas.isEmpty() && maxReplicaLag == null) {
      throw new IllegalStateException(
          "the sweep names replicas but no bound on their lag; call maxReplicaLag(...) too");
    }
    Selection selection =
        Selection.of(Selection.Target.TABLES_WITH_HEIRS, patterns.toArray(String[]::new))
            .excluding(exclusions.toArray(String[]::new));
    return new SweepSettings(
        // With a progress table, even a checkpoint would be a write to the swept database.
        onlyReads ? databases.withAtLeastOnce() : databases,
        noMatchAllowed ? selection.allowingNoMatch() : selection,
        skipKeyless,
        rowSecurityAllowed,
        fromKey,
        toKey,
        batchSize == 0 ? usualBatch : batchSize,
        columns,
        filter,
        Map.copyOf(values),
        onlyReads,
        rowsPerSecond,
        maxReplicaLag,
        backOff,
        lockTimeout,
        statementTimeout,
        maxBadRows,
        new Regulation(batchTime, walRate, archiveBacklog, lockWaiters),
        new Walk(
            by, descending, byPosition, byPosition && maxPasses == 0 ? USUAL_PASSES : maxPasses),
        Map.copyOf(session),
        inTableSchema);
  }

  private static List<String> bound(String what, Object... key) {
    Checks.between(
        "the number of values in " + what, Checks.given(what, key).length, 1, MAX_KEY_COLUMNS);
    return Arrays.stream(key)
        .map(value -> SqlValues.text(Checks.given(what, value)))
        .map(text -> Checks.text(what, text))
        .toList();
  }
}
