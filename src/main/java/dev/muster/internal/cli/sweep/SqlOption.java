package dev.muster.internal.cli.sweep;

import dev.muster.internal.cli.input.SqlFile;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that give a command's SQL. */
public final class SqlOption {
  @Option(
      names = "--sql",
      paramLabel = "SQL",
      description = "The statement, as in the example above.")
  @Nullable String sql;

  @Option(
      names = {"-f", "--sql-file"},
      paramLabel = "FILE",
      description = "Read it from a file, or with - from standard input.")
  @Nullable String file;

  @Option(
      names = "--amend",
      description = "Use this SQL for all that an unfinished run has yet to do.")
  public boolean amend;

  private @Nullable String statement;

  public String statement() {
    if (statement == null) {
      if (sql != null && file == null) {
        statement = SqlFile.clean(sql);
      } else if (file != null && sql == null) {
        statement = SqlFile.read(file);
      } else {
        throw new IllegalArgumentException(
            "give the statement once, with either --sql or --sql-file");
      }
    }
    return statement;
  }
}
