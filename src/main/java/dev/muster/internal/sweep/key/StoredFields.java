package dev.muster.internal.sweep.key;

import dev.muster.job.MusterException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A list of any strings as one text, each after its length: {@code 1:7 5:a b c}. */
public final class StoredFields {
  private static final String VERSION = "1";

  /** The same fields, in a task that a node of 0.1.0 would get wrong. It refuses this version. */
  private static final String NEWER_VERSION = "2";

  private static final String NULL = "-: ";

  private final String text;
  private int at;

  public StoredFields(String text) {
    this.text = text;
    if (!text.startsWith(write(List.of(), true)) && !text.startsWith(write(List.of(), false))) {
      throw new MusterException(
          "this task was not written by a sweep of this version; let its run finish or cancel it before you change the job");
    }
    next();
  }

  public static String write(List<?> fields, boolean forAnyNode) {
    return Stream.concat(
            Stream.of(forAnyNode ? VERSION : NEWER_VERSION), fields.stream().map(String::valueOf))
        .map(field -> field.equals(KeyRange.NULL) ? NULL : field.length() + ":" + field + " ")
        .collect(Collectors.joining());
  }

  public boolean hasNext() {
    return at < text.length();
  }

  public String next() {
    if (text.startsWith(NULL, at)) {
      at += NULL.length();
      return KeyRange.NULL;
    }
    int colon = text.indexOf(':', at);
    int end = colon + 1 + Integer.parseInt(text, at, colon, 10);
    at = end + 1;
    return text.substring(colon + 1, end);
  }

  public List<String> next(int count) {
    return Stream.generate(this::next).limit(count).toList();
  }

  /** A list that stands after its size. */
  public List<String> nextList() {
    return next((int) nextLong());
  }

  public long nextLong() {
    return Long.parseLong(next());
  }

  boolean nextBoolean() {
    return Boolean.parseBoolean(next());
  }
}
