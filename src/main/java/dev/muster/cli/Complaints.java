package dev.muster.cli;

import dev.muster.internal.text.Errors;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns what went wrong into one line on standard error, and an exit code. */
final class Complaints {
  private static final Pattern OPTION_NAME =
      Pattern.compile("(--[a-z][a-z-]{0,30}|-[a-zA-Z])(=.*)?", Pattern.DOTALL);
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

  private final boolean verbose;

  Complaints(boolean verbose) {
    this.verbose = verbose;
  }

  /** A message of the library's, for someone who writes no Java. */
  static String plain(String message) {
    String text = EXCEPTION_NAME.matcher(message).replaceAll("");
    for (Map.Entry<String, String> option : OPTIONS.entrySet()) {
      text = text.replace(option.getKey(), option.getValue());
    }
    return text;
  }

  int usage(ParameterException error) {
    say(
        error instanceof UnmatchedArgumentException unmatched
            ? unexpected(unmatched)
            : String.valueOf(error.getMessage()));
    Terminal.note(
        "Run '" + error.getCommandLine().getCommandSpec().qualifiedName() + " --help' for usage.");
    return Exit.USAGE.code();
  }

  int failure(Throwable error) {
    Exit exit = classify(error);
    say(
        exit == Exit.FAULT
            ? "a fault in Muster: " + Errors.summary(error)
            : plain(String.valueOf(error.getMessage())));
    if (verbose || exit == Exit.FAULT) {
      Errors.trace(error).lines().map(DatabaseUrl::withoutPasswords).forEach(Terminal::note);
    }
    return exit.code();
  }

  private static Exit classify(Throwable error) {
    if (error instanceof IllegalArgumentException) {
      return Exit.USAGE;
    }
    if (!(error instanceof MusterException || error instanceof DoNotRetryException)) {
      return Exit.FAULT;
    }
    return error instanceof DatabaseUrl.Unreachable || Errors.isConnectionLoss(error)
        ? Exit.UNREACHABLE
        : Exit.REFUSED;
  }

  /** A stray argument may be a password, or half of one, so only names are repeated. */
  private static String unexpected(UnmatchedArgumentException error) {
    String first = error.getUnmatched().isEmpty() ? "" : error.getUnmatched().get(0);
    Matcher option = OPTION_NAME.matcher(first);
    String hint =
        error.getSuggestions().stream()
            .findFirst()
            .map(name -> "; did you mean " + name + "?")
            .orElse("");
    if (option.matches()) {
      String name = option.group(1);
      if (name.equals("--password")) {
        return "there is no --password, as other users could read it; set PGPASSWORD or use ~/.pgpass";
      }
      return error.getCommandLine().getParent() == null
          ? "put the command first, then " + name
          : "unknown option " + name + hint;
    }
    if (error.getCommandLine().getParent() == null) {
      return "unknown command" + (first.matches("[a-zA-Z]{1,20}") ? " '" + first + "'" : "") + hint;
    }
    return "an argument is unknown or left over; put quotes around a value that has spaces or a *";
  }

  private static void say(String message) {
    Terminal.note("muster: " + DatabaseUrl.withoutPasswords(message));
  }
}
