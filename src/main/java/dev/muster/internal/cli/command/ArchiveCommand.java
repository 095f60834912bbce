package dev.muster.internal.cli.command;

import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.sweep.SweepMove;
import dev.muster.internal.text.Wording;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.sweep.Archive;
import dev.muster.sweep.BatchTrial;
import dev.muster.sweep.Sweep;
import dev.muster.sweep.SweepPreview;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "archive",
    description = {
      "Move rows to a table, another database or files, in batches.",
      "",
      "  muster archive -t events --where \"created_at < '2026-01-01'\" \\",
      "      --to-url postgres://archive.example.com/events",
      "",
      "Through any crash each row ends in exactly one place. Repeat the command to resume it, or on another machine to join in."
    })
public final class ArchiveCommand extends BatchCommand {
  @Option(
      names = "--to-table",
      paramLabel = "NAME",
      description = "The table that takes the rows, such as 'archive.{table}'.")
  @Nullable String table;

  @Option(
      names = "--to-url",
      paramLabel = "URL",
      description =
          "Its database, if that is another. The table's name is then the source's by default.")
  @Nullable String targetUrl;

  @Option(
      names = "--record-schema",
      paramLabel = "NAME",
      description = "The schema there for Muster's small table. Default: public.")
  @Nullable String recordSchema;

  @Option(
      names = "--to-dir",
      paramLabel = "DIRECTORY",
      description = "Or write a file for each batch here.")
  @Nullable Path directory;

  @Option(names = "--format", paramLabel = "NAME", description = "csv or jsonl. Default: csv.")
  @Nullable String format;

  @Option(names = "--gzip", description = "Compress the files.")
  boolean gzip;

  @Option(names = "--copy-only", description = "Leave the rows where they are too.")
  boolean copyOnly;

  @Option(
      names = "--with-children",
      description = "Also move the rows that refer to them through foreign keys.")
  boolean children;

  private @Nullable Session target;

  private enum Format {
    CSV,
    JSONL
  }

  @Override
  Exit run() throws InterruptedException {
    try {
      return super.run();
    } finally {
      if (target != null) {
        target.close();
      }
    }
  }

  @Override
  void identify(Map<String, String> identity) {
    if ((directory == null) == (table == null && targetUrl == null)) {
      throw new IllegalArgumentException(
          "say where the rows go: with --to-table, --to-url or both, or else with --to-dir");
    }
    if ((directory == null && (gzip || format != null))
        || (targetUrl == null && recordSchema != null)) {
      throw new IllegalArgumentException(
          "--format and --gzip go with --to-dir, and --record-schema with --to-url; leave out what does not apply");
    }
    identity.put("command", "archive");
    identity.put("--to-table", Objects.requireNonNullElse(table, ""));
    identity.put(
        "--to-dir", directory == null ? "" : directory.toAbsolutePath().normalize().toString());
    identity.put("--format", directory == null ? "" : Wording.word(format()) + (gzip ? ".gz" : ""));
    identity.put("--record-schema", recordSchema());
    identity.put("--copy-only", copyOnly ? "on" : "");
    identity.put("--with-children", children ? "on" : "");
    super.identify(identity);
    if (!copyOnly) {
      requireWhere();
    }
  }

  @Override
  void identify(Map<String, String> identity, Session swept) {
    super.identify(identity, swept);
    if (targetUrl != null) {
      target =
          Session.open(
              DatabaseUrl.of("--to-url", targetUrl, System.getenv()),
              schema(),
              running.threads() + 1);
    }
    identity.put("--to-url", target == null ? "" : SweepMove.place(target));
  }

  @Override
  Job.Builder job(String name, Sweep sweep) {
    return sweep.job(name, archive());
  }

  @Override
  Optional<BatchTrial> tryBatch(SweepPreview preview) {
    return preview.tryBatch(archive(), Map.of());
  }

  @Override
  void review(boolean resuming) {
    rows.warnOfUnusedParameters("");
  }

  @Override
  void checkAccess(Databases databases) {
    super.checkAccess(databases);
    if (target != null) {
      publication.checkTable(target.pool(), recordSchema(), "muster_archived");
    }
  }

  @Override
  boolean isRepeatable() {
    return !copyOnly;
  }

  private Archive archive() {
    String name = Objects.requireNonNullElse(table, "{table}");
    Archive archive;
    if (directory != null) {
      archive = format() == Format.CSV ? Archive.toCsv(directory) : Archive.toJsonLines(directory);
    } else {
      archive =
          target == null
              ? Archive.toTable(name)
              : Archive.toDatabase(target.pool(), name).recordSchema(recordSchema());
    }
    archive = gzip ? archive.gzip() : archive;
    archive = children ? archive.withChildren() : archive;
    return copyOnly ? archive.copyOnly() : archive;
  }

  private Format format() {
    return format == null ? Format.CSV : TypedValues.constant(Format.class, format);
  }

  private String recordSchema() {
    return targetUrl == null ? "" : Objects.requireNonNullElse(recordSchema, "public");
  }
}
