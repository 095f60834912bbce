package dev.muster.internal.sweep.template;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Cuts PostgreSQL's SQL into just enough tokens to tell code from literals and comments. */
public final class SqlLexer {
  /** Each kind of token has a group of its name. */
  private static final Pattern TOKEN =
      Pattern.compile(
          """
          (?<BLANK> \\p{javaWhitespace} | --[^\\r\\n]*+ | /\\* )
          | \\{ (?<PLACEHOLDER> [^}]*+ ) }
          | (?<QUOTED> "(?:[^"]++|"")*+" | '(?:[^']++|'')*+' | [eE]'(?:[^'\\\\]++|\\\\.|'')*+'
                     | (?<tag> %1$s ) .*? \\k<tag> )
          | (?:[eE](?='))? (?<unclosed> ['"{] | %1$s )
          | (?<WORD> [\\w\\P{ASCII}][\\w$\\P{ASCII}]*+ )
          | (?<SYMBOL> . )"""
              .formatted("\\$(?:[A-Za-z_\\P{ASCII}][\\w\\P{ASCII}]*+)?\\$"),
          Pattern.COMMENTS | Pattern.DOTALL);

  private static final Pattern COMMENT_EDGE = Pattern.compile("/\\*|\\*/");

  public enum Kind {
    WORD,
    SYMBOL,
    QUOTED,
    /** Space or a comment. */
    BLANK,
    /** Its text is what stood between the braces. */
    PLACEHOLDER
  }

  public record Token(Kind kind, String text) {
    public boolean is(String symbol) {
      return kind == Kind.SYMBOL && text.equals(symbol);
    }

    public boolean isBlank() {
      return kind == Kind.BLANK;
    }

    public String lowerCase() {
      return text.toLowerCase(Locale.ROOT);
    }
  }

  private SqlLexer() {}

  /** Throws {@link IllegalArgumentException} if a quote, comment or brace is left open. */
  public static List<Token> tokens(String sql) {
    List<Token> tokens = new ArrayList<>();
    Matcher match = TOKEN.matcher(sql);
    int at = 0;
    while (match.find(at)) {
      if (match.group("unclosed") != null) {
        throw unclosed(match.group("unclosed"), match.start("unclosed"));
      }
      at = match.group().equals("/*") ? pastComment(sql, at) : match.end();
      Kind kind =
          Stream.of(Kind.values())
              .filter(one -> match.start(one.name()) >= 0)
              .findAny()
              .orElseThrow();
      String text =
          kind == Kind.PLACEHOLDER
              ? match.group(kind.name()).strip()
              : sql.substring(match.start(), at);
      tokens.add(new Token(kind, text));
    }
    return tokens;
  }

  /** Comments nest, which a regular expression cannot follow. */
  private static int pastComment(String sql, int start) {
    Matcher edge = COMMENT_EDGE.matcher(sql).region(start, sql.length());
    int depth = 0;
    while (edge.find()) {
      depth += edge.group().equals("/*") ? 1 : -1;
      if (depth == 0) {
        return edge.end();
      }
    }
    throw unclosed("/*", start);
  }

  private static IllegalArgumentException unclosed(String opening, int start) {
    return new IllegalArgumentException(
        "the SQL has an unclosed %s at character %s; close it".formatted(opening, start + 1));
  }
}
