package dev.muster.internal.cli.output;

import java.util.Map;
import java.util.regex.Pattern;

/** Words the library's messages for the command line. */
public final class LibraryMessages {
  private static final Pattern EXCEPTION_NAME =
      Pattern.compile(
          "(?:[a-z]+\\.)+(?:PSQLException|MusterException|DoNotRetryException|BatchFailure): (?:ERROR: |FATAL: )?");

  /** The library's messages name Java methods as the fix. These are their options. */
  private static final Map<String, String> OPTIONS =
      Map.ofEntries(
          Map.entry("call migrate()", "run 'muster migrate'"),
          Map.entry("skippingKeylessTables()", "--skip-keyless"),
          Map.entry("allowingNoMatch()", "--allow-no-match"),
          Map.entry("allowingRowSecurity()", "--allow-row-security"),
          Map.entry("Admin.acceptTables(runId)", "--accept-tables"),
          Map.entry("than skipBadRows(", "than --skip-bad-rows ("),
          Map.entry("maxReplicaLag is set", "--max-replica-lag is set"),
          Map.entry("or use backOffWhile", "or leave that option out"),
          Map.entry(
              "set a user and password with basicAuth",
              "give --user and set MUSTER_DASHBOARD_PASSWORD"),
          Map.entry(
              "pass it as a parameter of the run or a value of the sweep",
              "give it with --param NAME=VALUE"),
          Map.entry(
              "trigger the job to run it regardless",
              "use another --name, which starts from the first row"),
          Map.entry("fromKey sorts after toKey", "--from-key sorts after --to-key"),
          Map.entry("correct fromKey and toKey", "correct --from-key and --to-key"));

  private LibraryMessages() {}

  /** A message of the library's, for someone who writes no Java. */
  public static String plain(String message) {
    String text = EXCEPTION_NAME.matcher(message).replaceAll("");
    for (Map.Entry<String, String> option : OPTIONS.entrySet()) {
      text = text.replace(option.getKey(), option.getValue());
    }
    return text;
  }
}
