package dev.muster.internal.cli.connect;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads libpq's password file. The driver knows neither {@code passfile} nor lists of hosts. */
final class PasswordFile {
  private static final String FIELD = "((?:[^:\\\\]|\\\\.)*+)";
  private static final Pattern LINE = Pattern.compile("(?!#)" + (FIELD + ":").repeat(4) + FIELD);

  private PasswordFile() {}

  /** The password on the first line that matches the host, port, database and user. */
  static Optional<String> find(Path file, List<String> login) {
    if (!Files.isReadable(file) || Files.isDirectory(file)) {
      return Optional.empty();
    }
    return ServiceFile.lines(file).stream()
        .map(LINE::matcher)
        .filter(Matcher::lookingAt)
        .filter(line -> IntStream.range(0, 4).allMatch(i -> fits(line.group(i + 1), login.get(i))))
        .findFirst()
        .map(line -> unescape(line.group(5)));
  }

  private static boolean fits(String field, String value) {
    return field.equals("*") || unescape(field).equals(value);
  }

  private static String unescape(String field) {
    return field.replaceAll("\\\\(.)", "$1");
  }
}
