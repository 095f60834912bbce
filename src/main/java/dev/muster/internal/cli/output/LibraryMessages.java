package dev.muster.internal.cli.output;

import dev.muster.internal.text.ErrorCode;
import java.util.regex.Pattern;

/** Words the library's errors for the command line. */
public final class LibraryMessages {
  private static final Pattern EXCEPTION_NAME =
      Pattern.compile(
          "(?:[a-z]+\\.)+(?:PSQLException|MusterException|DoNotRetryException): (?:ERROR: |FATAL: )?");

  private LibraryMessages() {}

  /** An error of the command line's own work, whose advice is to name options. */
  public static String plain(String message) {
    return plain(message, true);
  }

  /** An error without exceptions' names. An application's keeps its advice: no option mends it. */
  public static String plain(String message, boolean ofCommandLine) {
    String text = EXCEPTION_NAME.matcher(message).replaceAll("");
    return ofCommandLine ? ErrorCode.reword(text, LibraryMessages::advice) : text;
  }

  private static String advice(ErrorCode code) {
    return switch (code) {
      case NOT_MIGRATED -> "run 'muster migrate', or apply the files in db/migration to it";
      case FIRING_PRUNED -> "use another --name, which starts from the first row";
      case NO_FENCE -> "grant what 'muster doctor' prints, or use --state-url";
      case DASHBOARD_OPEN -> "give --user and set MUSTER_DASHBOARD_PASSWORD, or use 127.0.0.1";
      case NO_MATCH -> "correct it, or use --allow-no-match if that is normal";
      case CHILDREN_LOST -> "add --with-children";
      case STILL_REFERRED_TO -> "use --until-done, and --descending if they are newer";
      case OTHER_SCHEMA -> "add --in-table-schema";
      case NO_KEY -> "use --by-position or --skip-keyless";
      case ROW_SECURITY -> "use --allow-row-security";
      case BOUNDS_REVERSED -> "--from-key sorts after --to-key, so correct them";
      case BOUNDS_UNFIT -> "correct --from-key and --to-key";
      case NO_VALUE -> "give it with --param NAME=VALUE";
      case LAG_HIDDEN -> "leave out --max-replica-lag";
      case BAD_ROW_LIMIT -> "fix them, or raise --skip-bad-rows";
      case TABLE_REPLACED -> "say so with --accept-tables, and retry the run";
    };
  }
}
