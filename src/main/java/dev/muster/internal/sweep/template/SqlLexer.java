package dev.muster.internal.sweep.template;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Cuts PostgreSQL's SQL into just enough tokens to tell code from literals and comments. */
public final class SqlLexer {
  private static final Pattern DOLLAR_TAG =
      Pattern.compile("\\$(?:[A-Za-z_\\P{ASCII}][\\w\\P{ASCII}]*)?\\$");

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
  }

  private final String sql;
  private int at;

  private SqlLexer(String sql) {
    this.sql = sql;
  }

  public static List<Token> tokens(String sql) {
    SqlLexer lexer = new SqlLexer(sql);
    List<Token> tokens = new ArrayList<>();
    while (lexer.at < sql.length()) {
      int start = lexer.at;
      Kind kind = lexer.advance();
      String text = sql.substring(start, lexer.at);
      tokens.add(
          new Token(
              kind,
              kind == Kind.PLACEHOLDER ? text.substring(1, text.length() - 1).strip() : text));
    }
    return tokens;
  }

  private Kind advance() {
    char c = sql.charAt(at);
    if (Character.isWhitespace(c)) {
      at++;
      return Kind.BLANK;
    }
    if (sql.startsWith("--", at)) {
      while (at < sql.length() && sql.charAt(at) != '\n' && sql.charAt(at) != '\r') {
        at++;
      }
      return Kind.BLANK;
    }
    if (sql.startsWith("/*", at)) {
      skipComment();
      return Kind.BLANK;
    }
    if (c == '{') {
      skipPast("}", at, "{");
      return Kind.PLACEHOLDER;
    }
    boolean escapes = sql.regionMatches(true, at, "e'", 0, 2);
    if (escapes || c == '\'' || c == '"') {
      at += escapes ? 1 : 0;
      skipQuoted(sql.charAt(at), escapes);
      return Kind.QUOTED;
    }
    if (c == '$') {
      Matcher tag = DOLLAR_TAG.matcher(sql).region(at, sql.length());
      if (tag.lookingAt()) {
        skipPast(tag.group(), tag.end(), tag.group());
        return Kind.QUOTED;
      }
    }
    at++;
    if (!inWord(c)) {
      return Kind.SYMBOL;
    }
    while (at < sql.length() && (inWord(sql.charAt(at)) || sql.charAt(at) == '$')) {
      at++;
    }
    return Kind.WORD;
  }

  private void skipQuoted(char quote, boolean escapes) {
    int start = at++;
    while (at < sql.length()) {
      char c = sql.charAt(at++);
      boolean doubled = c == quote && at < sql.length() && sql.charAt(at) == quote;
      if (doubled || (escapes && c == '\\')) {
        at++;
      } else if (c == quote) {
        return;
      }
    }
    throw unclosed(String.valueOf(quote), start);
  }

  private void skipComment() {
    int start = at;
    int depth = 0;
    do {
      if (at >= sql.length()) {
        throw unclosed("/*", start);
      }
      int step = sql.startsWith("/*", at) ? 1 : sql.startsWith("*/", at) ? -1 : 0;
      depth += step;
      at += step == 0 ? 1 : 2;
    } while (depth > 0);
  }

  private void skipPast(String closing, int from, String opening) {
    int end = sql.indexOf(closing, from);
    if (end < 0) {
      throw unclosed(opening, at);
    }
    at = end + closing.length();
  }

  private static boolean inWord(char c) {
    return c == '_' || c > 127 || Character.isLetterOrDigit(c);
  }

  private static IllegalArgumentException unclosed(String opening, int start) {
    return new IllegalArgumentException(
        "the SQL has an unclosed %s at character %s; close it".formatted(opening, start + 1));
  }
}
