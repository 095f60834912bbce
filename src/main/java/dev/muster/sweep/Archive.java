package dev.muster.sweep;

import dev.muster.internal.sweep.archive.Archiver;
import dev.muster.internal.sweep.archive.Destination;
import dev.muster.internal.sweep.archive.FileDirectory;
import dev.muster.internal.sweep.archive.OtherDatabase;
import dev.muster.internal.sweep.archive.OwnDatabase;
import dev.muster.internal.sweep.archive.TargetName;
import dev.muster.internal.text.Checks;
import java.nio.file.Path;
import java.util.function.Function;
import javax.sql.DataSource;

/**
 * Where a sweep moves its rows, for {@link Sweep#job(String, Archive)}. Through any crash each row
 * ends in exactly one place, in its last version. Immutable: each method returns a copy.
 *
 * <pre>{@code
 * Sweep.over(databases).tables("events").by("created_at").where("created_at < '2026-01-01'")
 *     .job("archive", Archive.toDatabase(archive, "{table}"))
 *     .build();
 * }</pre>
 *
 * <p>A table's name is written as in SQL. In it, {@code {table}}, {@code {schema}} and {@code
 * {database}} stand for the source's, and without a schema it is in {@code {schema}}. The table
 * must exist, with the source's columns.
 */
public final class Archive {
  private enum Kind {
    NONE,
    TABLE,
    DATABASE,
    FILES
  }

  private record Options(boolean copyOnly, boolean children, boolean gzip, String recordSchema) {}

  private final Kind kind;
  private final Function<Options, Destination> destination;
  private final Options options;

  private Archive(Kind kind, Function<Options, Destination> destination) {
    this(kind, destination, new Options(false, false, false, "public"));
  }

  private Archive(Kind kind, Function<Options, Destination> destination, Options options) {
    this.kind = kind;
    this.destination = destination;
    this.options = options;
  }

  /** To a table in the swept database, such as {@code archive.{table}}. */
  public static Archive toTable(String table) {
    TargetName name = new TargetName(table);
    return new Archive(Kind.TABLE, options -> new OwnDatabase(name));
  }

  /**
   * To a table in another PostgreSQL database, where Muster keeps the small table {@code
   * muster_archived}. The pool needs a connection for each batch that runs at once.
   */
  public static Archive toDatabase(DataSource database, String table) {
    Checks.given("the archive's database", database);
    TargetName name = new TargetName(table);
    return new Archive(
        Kind.DATABASE, options -> new OtherDatabase(database, name, options.recordSchema()));
  }

  /** To a CSV file for each batch, with a header, in a directory that all nodes share. */
  public static Archive toCsv(Path directory) {
    return toFiles(directory, false);
  }

  /** As {@link #toCsv}, with a JSON object on each line. */
  public static Archive toJsonLines(Path directory) {
    return toFiles(directory, true);
  }

  private static Archive toFiles(Path directory, boolean json) {
    Checks.given("the archive's directory", directory);
    return new Archive(Kind.FILES, options -> new FileDirectory(directory, json, options.gzip()));
  }

  /** To nowhere: a purge, which can take the rows' children too. */
  public static Archive discard() {
    return new Archive(Kind.NONE, options -> Destination.none());
  }

  /** Leaves the rows in the swept table. Each is still copied exactly once. */
  public Archive copyOnly() {
    return with(
        kind != Kind.NONE,
        "copyOnly() needs a place to copy to",
        new Options(true, options.children(), options.gzip(), options.recordSchema()));
  }

  /**
   * Takes along, in the same batch, all rows that refer to the batch's rows through foreign keys,
   * at any depth. Those under {@code ON DELETE SET NULL} or {@code SET DEFAULT} stay.
   */
  public Archive withChildren() {
    return new Archive(
        kind,
        destination,
        new Options(options.copyOnly(), true, options.gzip(), options.recordSchema()));
  }

  /** Compresses the files. */
  public Archive gzip() {
    return with(
        kind == Kind.FILES,
        "gzip() is for files",
        new Options(options.copyOnly(), options.children(), true, options.recordSchema()));
  }

  /** The schema of {@code muster_archived} in the other database. The default is {@code public}. */
  public Archive recordSchema(String schema) {
    String name = Checks.name("the record's schema", schema);
    return with(
        kind == Kind.DATABASE,
        "recordSchema(...) is for another database",
        new Options(options.copyOnly(), options.children(), options.gzip(), name));
  }

  Archiver archiver() {
    return new Archiver(destination.apply(options), options.copyOnly(), options.children());
  }

  private Archive with(boolean applies, String otherwise, Options changed) {
    if (!applies) {
      throw new IllegalStateException(otherwise + "; leave it out");
    }
    return new Archive(kind, destination, changed);
  }
}
