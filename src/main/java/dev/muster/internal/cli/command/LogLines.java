package dev.muster.internal.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.internal.cli.output.LibraryMessages;
import dev.muster.internal.cli.output.Terminal;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Properties;
import java.util.logging.LogManager;

/** Takes the place of {@code System.err}, so that logs pass the same filters as other output. */
public final class LogLines extends OutputStream {
  private static final String SETTING = "org.slf4j.simpleLogger.";
  private static final int MAX_LINE_BYTES = 16_384;

  private final ByteArrayOutputStream line = new ByteArrayOutputStream();
  private final boolean verbose;

  private LogLines(boolean verbose) {
    this.verbose = verbose;
  }

  /** Call before anything asks for a logger. */
  public static void install(boolean verbose) {
    // The driver logs through java.util.logging, and can log a URL.
    LogManager.getLogManager().reset();
    Properties settings = System.getProperties();
    settings.putIfAbsent(SETTING + "defaultLogLevel", verbose ? "info" : "off");
    settings.putIfAbsent(SETTING + "log.dev.muster", verbose ? "info" : "warn");
    settings.putIfAbsent(SETTING + "showThreadName", "false");
    settings.putIfAbsent(SETTING + "showLogName", "false");
    System.setErr(new PrintStream(new LogLines(verbose), true, UTF_8));
  }

  @Override
  public synchronized void write(int b) {
    if (b != '\n') {
      if (line.size() < MAX_LINE_BYTES) {
        line.write(b);
      }
      return;
    }
    String text = line.toString(UTF_8).stripTrailing();
    line.reset();
    if (verbose || !(text.startsWith("\t") || text.startsWith("Caused by: "))) {
      Terminal.note(DatabaseUrl.withoutPasswords(verbose ? text : LibraryMessages.plain(text)));
    }
  }
}
