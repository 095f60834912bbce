package dev.muster.internal.cli.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.internal.text.Texts;
import java.io.Console;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.util.Optional;

/** The process's two streams. Lines lose their control characters here; colour is added after. */
public final class Terminal {
  private static final int PROGRESS_WIDTH = 79;
  private static final String ERASE_LINE = "\r\u001b[K";
  private static final PrintStream OUT =
      new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8);
  private static final PrintStream ERR =
      new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8);
  private static final boolean INTERACTIVE = isTerminal() && !"dumb".equals(System.getenv("TERM"));
  private static final boolean COLOURED =
      INTERACTIVE && System.getenv().getOrDefault("NO_COLOR", "").isEmpty();

  private static String progress = "";

  private Terminal() {}

  static boolean isInteractive() {
    return INTERACTIVE;
  }

  static boolean hasUnicode() {
    return "UTF-8".equalsIgnoreCase(System.getProperty("native.encoding"));
  }

  /** A line of the result, made of spans and plain text. */
  public static synchronized void print(Object... parts) {
    StringBuilder line = new StringBuilder();
    for (Object part : parts) {
      Span span = Span.of(part);
      line.append(
          COLOURED && span.tone() != Span.Tone.PLAIN
              ? "\u001b[" + span.tone().code + "m" + span.text() + "\u001b[0m"
              : span.text());
    }
    OUT.print(line.toString().stripTrailing() + "\n");
  }

  /** A line beside the result, above the progress bar if there is one. */
  public static synchronized void note(String line) {
    ERR.print(
        (progress.isEmpty() ? "" : ERASE_LINE)
            + Texts.oneLine(line.replace("\t", "    "))
            + "\n"
            + progress);
  }

  /** Draws over the last progress line. The empty string removes it. */
  public static synchronized void progress(String line) {
    if (INTERACTIVE && !line.equals(progress)) {
      progress = Texts.cut(Texts.oneLine(line), PROGRESS_WIDTH);
      ERR.print(ERASE_LINE + progress);
    }
  }

  /** Asks a question at the terminal; false if there is none. */
  public static boolean confirms(String question) {
    return isTerminal()
        && Optional.ofNullable(System.console())
            .map(console -> console.readLine("%s [y/N] ", question))
            .filter(answer -> answer.strip().matches("(?i)y|yes"))
            .isPresent();
  }

  private static boolean isTerminal() {
    Optional<Console> console = Optional.ofNullable(System.console());
    try {
      // From JDK 22 there can be a console without a terminal.
      return console.isPresent()
          && (Boolean) Console.class.getMethod("isTerminal").invoke(console.get());
    } catch (ReflectiveOperationException e) {
      return true;
    }
  }
}
