package dev.muster.internal.cli.command;

import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.LibraryMessages;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Errors;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.MusterException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns what went wrong into one line on standard error, and an exit code. */
public record ErrorReport(boolean verbose) {
  private static final Pattern OPTION_NAME =
      Pattern.compile("(--[a-z][a-z-]{0,30}|-[a-zA-Z])(=.*)?", Pattern.DOTALL);

  public int usage(ParameterException error) {
    say(
        error instanceof UnmatchedArgumentException unmatched
            ? unexpected(unmatched)
            : String.valueOf(error.getMessage()));
    String command = error.getCommandLine().getCommandSpec().qualifiedName();
    Terminal.note("Run '" + command + " --help' for usage.");
    return Exit.USAGE.code();
  }

  public int failure(Throwable error) {
    Exit exit = classify(error);
    say(
        exit == Exit.FAULT
            ? "a fault in Muster: " + Errors.summary(error)
            : LibraryMessages.plain(String.valueOf(error.getMessage())));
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
    List<String> similar = error.getSuggestions();
    String hint = similar.isEmpty() ? "" : "; did you mean " + similar.get(0) + "?";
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
