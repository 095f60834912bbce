package dev.muster.job;

import dev.muster.internal.catalog.Selection;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * The databases that a job works on, by name. Immutable: each {@code with} method returns a copy.
 */
public final class Databases {
  private static final Duration PLANNING_TIMEOUT = Duration.ofSeconds(10);

  private final DatabaseDirectory directory;
  private final @Nullable String progressSchema;
  private final boolean atLeastOnce;
  private final Duration planningTimeout;

  private Databases(
      DatabaseDirectory directory,
      @Nullable String progressSchema,
      boolean atLeastOnce,
      Duration planningTimeout) {
    this.directory = directory;
    this.progressSchema = progressSchema;
    this.atLeastOnce = atLeastOnce;
    this.planningTimeout = planningTimeout;
  }

  /** One database. */
  public static Databases of(String name, DataSource dataSource) {
    return of(Collections.singletonMap(name, dataSource));
  }

  /** A fixed set of databases. A name has up to 200 characters, and no dot or double quote. */
  public static Databases of(Map<String, ? extends DataSource> databases) {
    Map<String, DataSource> copy = DatabaseDirectory.checked(databases);
    if (copy.isEmpty()) {
      throw new IllegalArgumentException(
          "the map of databases is empty; add one, or use Databases.lookup if they come later");
    }
    return from(() -> copy);
  }

  /**
   * Databases that come and go. The supplier is asked when a run is planned, when a task names a
   * database that this node has not seen, and at most every ten seconds besides. It should return
   * the same pools each time: Muster never closes them.
   */
  public static Databases lookup(Supplier<? extends Map<String, ? extends DataSource>> supplier) {
    Checks.given("the supplier of databases", supplier);
    return from(() -> DatabaseDirectory.checked(supplier.get()));
  }

  private static Databases from(Supplier<Map<String, DataSource>> lookup) {
    return new Databases(
        new DatabaseDirectory(lookup, System::nanoTime), null, false, PLANNING_TIMEOUT);
  }

  /**
   * A task for each table that a pattern matches. A pattern is {@code table} (in every database),
   * {@code db.table} or {@code db.schema.table}; the first two mean the {@code public} schema.
   * Where no database has the name, {@code a.table} means the schema {@code a}. {@code *} matches
   * within one part. As in {@code psql}, names are folded to lower case unless they are in double
   * quotes. A partitioned table stands for its leaves.
   */
  public CatalogSource tables(String... patterns) {
    return new CatalogSource(this, Selection.of(Selection.Target.TABLES, patterns));
  }

  /**
   * A task for each schema that matches {@code schema} (in every database) or {@code db.schema}.
   */
  public CatalogSource schemas(String... patterns) {
    return new CatalogSource(this, Selection.of(Selection.Target.SCHEMAS, patterns));
  }

  /** A task for each database, named after it. */
  public TaskSource eachDatabase() {
    return new TaskSource() {
      @Override
      public void plan(TaskPlan plan) {
        current().keySet().forEach(name -> plan.add(TaskSpec.named(name).withDatabase(name)));
      }

      @Override
      public Optional<Databases> databases() {
        return Optional.of(Databases.this);
      }
    };
  }

  /**
   * Makes task transactions and sweeps exactly-once in databases other than Muster's own, through
   * the small table {@code public.muster_progress} in each. Muster creates it if it is missing.
   */
  public Databases withProgressTable() {
    return withProgressTable("public");
  }

  /** As {@link #withProgressTable()}, in another schema, which must exist. */
  public Databases withProgressTable(String schema) {
    return new Databases(
        directory, Checks.name("the progress table's schema", schema), false, planningTimeout);
  }

  /**
   * Allows task transactions and sweeps in databases other than Muster's own without a progress
   * table. After a crash, the last transaction there may be applied again.
   */
  public Databases withAtLeastOnce() {
    return new Databases(directory, null, true, planningTimeout);
  }

  /**
   * How long planning waits for a database's connection, and then for each reply, before it goes on
   * without that database and retries it apart. The default is ten seconds.
   */
  public Databases withPlanningTimeout(Duration timeout) {
    return new Databases(
        directory,
        progressSchema,
        atLeastOnce,
        Checks.atLeast("the planning timeout", timeout, Duration.ofMillis(100)));
  }

  /** The schema given to {@link #withProgressTable}. */
  public Optional<String> progressSchema() {
    return Optional.ofNullable(progressSchema);
  }

  /** Whether {@link #withAtLeastOnce} was chosen. */
  public boolean isAtLeastOnce() {
    return atLeastOnce;
  }

  /** See {@link #withPlanningTimeout}. */
  public Duration planningTimeout() {
    return planningTimeout;
  }

  /** The databases as they are now, sorted by name. */
  public Map<String, DataSource> current() {
    return directory.refresh();
  }

  /**
   * One database.
   *
   * @throws MusterException if there is none of that name
   */
  public DataSource dataSource(String name) {
    DataSource dataSource = directory.find(Checks.given("database name", name));
    if (dataSource == null) {
      throw new MusterException(
          "database " + Texts.quote(name) + " is not among this node's Databases; add it there");
    }
    return dataSource;
  }
}
