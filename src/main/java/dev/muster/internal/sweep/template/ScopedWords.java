package dev.muster.internal.sweep.template;

import dev.muster.internal.catalog.Identifiers;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * SQL as words with a space between, for patterns to search. A level is what one pair of
 * parentheses encloses, with the closing one. The opening one of a marked level reads {@code @}.
 */
final class ScopedWords {
  private static final Pattern NAMED =
      Pattern.compile(
          "@ (?:as )?(?!update|delete|insert|select|merge|,)(\\S+) (?!\\()|(\\S+) as (?:materialized )?@(?: .* \\2 (?:as )?([a-z]\\S*) )?");

  private record Word(String text, int at, int level) {}

  private final List<Word> words = new ArrayList<>();

  void add(SqlLexer.Token token, int at, int level) {
    String text =
        switch (token.kind()) {
          case PLACEHOLDER -> "{" + token.text().toLowerCase(Locale.ROOT) + "}";
          case QUOTED -> token.text().startsWith("\"") ? Identifiers.read(token.text()) : "'";
          default -> token.lowerCase();
        };
    words.add(new Word(text, at, level));
  }

  /** Whether some words in a row match. */
  boolean match(String pattern) {
    return matchAround(Integer.MIN_VALUE, pattern);
  }

  boolean matchAround(int marked, String pattern) {
    return finds(pattern, text(word -> true, marked));
  }

  boolean matchAt(int level, int marked, String pattern) {
    return finds(pattern, text(word -> word.level == level, marked));
  }

  /** The names by which a level knows one of its subqueries. */
  Stream<String> namesOf(int level, int subquery) {
    return NAMED
        .matcher(text(word -> word.level == level, subquery))
        .results()
        .flatMap(found -> Stream.of(found.group(1), found.group(2), found.group(3)))
        .filter(Objects::nonNull);
  }

  private String text(Predicate<Word> seen, int marked) {
    return words.stream()
        .filter(seen)
        .map(word -> word.at == marked ? "@" : word.text)
        .collect(Collectors.joining(" ", " ", " ; "));
  }

  private static boolean finds(String pattern, String text) {
    return Pattern.compile(" (?:" + pattern + ") ").matcher(text).find();
  }
}
