package dev.muster.internal.sweep.archive;

import dev.muster.internal.sweep.walk.RowMover;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.TableName;
import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URLEncoder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;

/**
 * Files, one for each table of each batch. A batch is written under {@code .pending}, and moves to
 * its table's directory once its checkpoint is committed. So a file that shows is whole and counts.
 */
public final class FileDirectory extends Destination {
  private static final String PENDING = ".pending";
  private static final String IO_ERROR = "58030";

  /** JSON has neither of these characters unescaped, so COPY leaves it as it is. */
  private static final String VERBATIM = "FORMAT csv, QUOTE E'\\x01', DELIMITER E'\\x02'";

  private final Path directory;
  private final boolean json;
  private final boolean gzip;

  /** A batch's directory under {@code .pending}, whose name says whose it is. */
  private record Pending(
      Path path, String task, long token, String receipt, String source, String run) {}

  private interface FileWork<T> {
    T run() throws IOException, SQLException;
  }

  public FileDirectory(Path directory, boolean json, boolean gzip) {
    this.directory = directory.toAbsolutePath();
    this.json = json;
    this.gzip = gzip;
  }

  @Override
  public boolean isOutside() {
    return true;
  }

  @Override
  void check(List<SourceTable> tables, Connection source) {
    if (!Files.isDirectory(directory) || !Files.isWritable(directory)) {
      throw new DoNotRetryException(
          Texts.oneLine(
              directory
                  + " is not a directory that this process may write; create it, or correct its name"));
    }
  }

  @Override
  void prepare(List<String> sources) throws SQLException {
    io(() -> Files.createDirectories(directory.resolve(PENDING)));
    io(() -> sync(directory));
    Set<String> wanted = sources.stream().map(FileDirectory::escape).collect(Collectors.toSet());
    for (Pending batch : io(this::pending)) {
      if (wanted.contains(batch.source())) {
        throw leftOpen(batch.run(), batch.path().toString());
      }
    }
  }

  /** An earlier owner that was only frozen leaves a later one's batches alone. */
  @Override
  void settle(RowMover.Standing standing) throws SQLException {
    for (Pending batch : io(this::pending)) {
      if (batch.task().equals(standing.task()) && batch.token() <= standing.token()) {
        io(() -> settle(batch, batch.receipt().equals(standing.committed())));
      }
    }
  }

  private boolean settle(Pending batch, boolean keep) throws IOException {
    for (Path file : list(batch.path())) {
      if (keep) {
        String[] tableAndSuffix = file.getFileName().toString().split(" ", 2);
        Path table = directory.resolve(tableAndSuffix[0]);
        if (!Files.isDirectory(table)) {
          Files.createDirectories(table);
          sync(directory);
        }
        Files.move(
            file,
            table.resolve(batch.receipt() + tableAndSuffix[1]),
            StandardCopyOption.ATOMIC_MOVE);
        sync(table);
      } else {
        Files.delete(file);
      }
    }
    Files.delete(batch.path());
    return sync(directory.resolve(PENDING));
  }

  @Override
  Copy open(Ticket ticket) throws SQLException {
    Connection source = ticket.batch().transaction();
    if (ticket.standing().isEmpty()) {
      return portion -> io(() -> write(portion, source, OutputStream.nullOutputStream()));
    }
    RowMover.Standing who = ticket.standing().get();
    settle(who);
    String name =
        String.join(
            "_",
            who.task(),
            "" + who.token(),
            ticket.receipt(),
            escape(who.source()),
            "" + who.run());
    Path batch = io(() -> Files.createDirectory(directory.resolve(PENDING).resolve(name)));
    return new Copy() {
      @Override
      public long add(Portion portion) throws SQLException {
        return io(() -> save(portion, source, batch));
      }

      @Override
      public void commit() throws SQLException {
        io(() -> sync(batch) && sync(directory.resolve(PENDING)));
      }
    };
  }

  private long save(Portion portion, Connection source, Path batch)
      throws IOException, SQLException {
    TableName table = portion.table().name();
    String name =
        String.join(".", escape(table.database()), escape(table.schema()), escape(table.name()));
    Path file = batch.resolve(name + (json ? " .jsonl" : " .csv") + (gzip ? ".gz" : ""));
    long rows;
    try (OutputStream plain = Files.newOutputStream(file, StandardOpenOption.CREATE_NEW);
        OutputStream out =
            new BufferedOutputStream(
                gzip ? new GZIPOutputStream(plain, 1 << 16) : plain, 1 << 16)) {
      rows = write(portion, source, out);
    }
    if (rows == 0) {
      Files.delete(file);
      return 0;
    }
    try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
      channel.force(true);
    }
    return rows;
  }

  private long write(Portion portion, Connection source, OutputStream out)
      throws IOException, SQLException {
    String columns = portion.table().columns().list();
    if (!json) {
      return portion.copy(source, columns, "FORMAT csv, HEADER", List.of(), out::write);
    }
    // A json column keeps the line breaks between its tokens.
    String line =
        "(SELECT translate(row_to_json(muster_row)::text, E'\\r\\n', '  ') FROM (SELECT "
            + columns
            + ") muster_row)";
    return portion.copy(source, line, VERBATIM, List.of(), out::write);
  }

  /** Fails on a node that sees another directory than the one in which the run was planned. */
  private List<Pending> pending() throws IOException {
    List<Pending> batches = new ArrayList<>();
    for (Path path : list(directory.resolve(PENDING))) {
      String[] parts = path.getFileName().toString().split("_", -1);
      if (parts.length == 5 && parts[1].matches("\\d{1,18}")) {
        batches.add(
            new Pending(path, parts[0], Long.parseLong(parts[1]), parts[2], parts[3], parts[4]));
      }
    }
    return batches;
  }

  private static List<Path> list(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.toList();
    }
  }

  /** Windows cannot open a directory, and needs no such call. */
  private static boolean sync(Path directory) throws IOException {
    if (File.separatorChar == '/') {
      try (FileChannel channel = FileChannel.open(directory)) {
        channel.force(true);
      }
    }
    return true;
  }

  private static String escape(String name) {
    return URLEncoder.encode(name, StandardCharsets.UTF_8).replace(".", "%2E").replace("*", "%2A");
  }

  /** Gives the error a state, so that a full disk is not taken for a bad row. */
  private <T> T io(FileWork<T> work) throws SQLException {
    try {
      return work.run();
    } catch (IOException e) {
      throw new SQLException(
          Texts.oneLine(
              "cannot write to "
                  + directory
                  + ", which every node must share: "
                  + Errors.summary(e)),
          IO_ERROR);
    }
  }
}
