package dev.muster.internal.text;

import java.sql.BatchUpdateException;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.postgresql.util.GT;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Takes rows and bound values out of the driver's messages, and out of any that quote them. */
final class ServerMessages {
  private static final String BATCH =
      "Batch entry {0} {1} was aborted: {2}  Call getNextException to see other errors in the batch.";

  /**
   * Where the driver's own words start to quote values, in English and in the driver's language.
   * They are all there is to go by when a message was copied without its cause. The last is Jdbi's.
   */
  private static final Pattern VALUES_FOLLOW =
      Pattern.compile(
          Stream.of("Detail: {0}", "Where: {0}", "Internal Query: {0}")
                  .flatMap(label -> Stream.of(label, GT.tr(label, "{0}")))
                  .map(label -> "\n  " + Pattern.quote(label.substring(0, label.indexOf("{0}"))))
                  .collect(Collectors.joining("|"))
              + "|, arguments: ?\\{");

  private static final Pattern BATCH_ENTRY =
      Pattern.compile(
          Stream.of(BATCH, GT.tr(BATCH, "{0}", "{1}", "{2}"))
              .filter(words -> words.contains("{1}"))
              .map(words -> words.substring(0, words.indexOf("{1}")))
              .map(words -> Pattern.quote(words).replace("{0}", "\\E\\d[\\d,.\\h]*?\\Q"))
              .collect(Collectors.joining("|")));

  /** From the first quotation mark to the last, in any language that the server speaks. */
  private static final Pattern QUOTED = Pattern.compile("(?s)[\"«»„“”「].*[\"«»“”」]");

  private static final Pattern PARAMETER = Pattern.compile("\\A[^\\n]*\\$\\d+ = ");

  private ServerMessages() {}

  /** The message of a throwable that has those causes, outermost first. */
  static String withoutValues(String message, List<Throwable> causes) {
    String safe = message;
    for (Throwable cause : causes) {
      if (cause instanceof BatchUpdateException batch
          && batch.getNextException() instanceof PSQLException entry
          && batch.getMessage() != null) {
        safe = safe.replace(batch.getMessage(), "a batch was aborted: " + entry.getMessage());
      } else if (cause instanceof PSQLException sql && sql.getServerErrorMessage() != null) {
        ServerErrorMessage server = sql.getServerErrorMessage();
        String primary = String.valueOf(server.getMessage());
        safe = quotesData(server) ? safe.replace(primary, masked(primary)) : safe;
      }
    }
    var entry = BATCH_ENTRY.matcher(safe);
    safe = entry.find() ? safe.substring(0, entry.start()) + "a batch was aborted" : safe;
    return VALUES_FOLLOW.split(safe, 2)[0];
  }

  /**
   * A row's value that would not convert, as opposed to one typed into the statement or for a
   * parameter.
   */
  private static boolean quotesData(ServerErrorMessage server) {
    String state = String.valueOf(server.getSQLState());
    return state.startsWith(SqlStates.DATA_CLASS)
        && !state.equals(SqlStates.INVALID_PARAMETER_VALUE)
        && server.getPosition() == 0
        && !PARAMETER.matcher(String.valueOf(server.getWhere())).find();
  }

  private static String masked(String primary) {
    return QUOTED.matcher(primary).replaceFirst("\"...\"");
  }
}
