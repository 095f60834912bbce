package dev.muster.internal.sweep.template;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * The outline of one statement of a sweep's SQL.
 *
 * @param words its tokens without comments; in lower case, but for quoted ones and placeholders
 * @param depths how many parentheses enclose each word
 */
public record SqlStatement(List<String> words, List<Integer> depths) {
  private static final Pattern TOKEN =
      Pattern.compile(
          """
          --[^\\r\\n]*+ | /\\* | \\{[^}]*+} | (?:"[^"]*+")++ | (?:'[^']*+')++
          | [eE]'(?:[^'\\\\]++|\\\\.|'')*+' | (\\$[\\w\\P{ASCII}]*+\\$).*?\\1
          | [\\w\\P{ASCII}][\\w$\\P{ASCII}]*+ | \\S""",
          Pattern.COMMENTS | Pattern.DOTALL);
  private static final Pattern COMMENT_EDGE = Pattern.compile("/\\*|\\*/");
  private static final Set<String> WRITES = Set.of("insert", "update", "delete", "merge");

  /** Cuts SQL at its semicolons. */
  public static List<SqlStatement> split(String sql) {
    String text = sql.replace('\uFEFF', ' ') + "\n;";
    List<SqlStatement> statements = new ArrayList<>();
    List<String> words = new ArrayList<>();
    List<Integer> depths = new ArrayList<>();
    Matcher token = TOKEN.matcher(text);

    int depth = 0;
    int at = 0;
    while (token.find(at)) {
      String word = token.group();
      at = word.equals("/*") ? pastComment(text, token.end()) : token.end();
      if (word.equals(";") && !words.isEmpty()) {
        statements.add(new SqlStatement(List.copyOf(words), List.copyOf(depths)));

        words.clear();
        depths.clear();
      } else if (!word.equals(";") && !word.equals("/*") && !word.startsWith("--")) {

        depth -= word.equals(")") ? 1 : 0;
        words.add(normal(word));
        depths.add(depth);
        depth += word.equals("(") ? 1 : 0;
      }
    }
    return statements;
  }

  /** The word at that place, or an empty one beyond either end. */
  public String word(int index) {
    return index < 0 || index >= words.size() ? "" : words.get(index);
  }

  /** The places of its INSERT, UPDATE, DELETE and MERGE, its own and those in its WITH. */
  public List<Integer> writes() {
    return IntStream.range(0, words.size())
        .filter(i -> WRITES.contains(word(i)) && (i == 0 || word(i - 1).matches("[()]")))
        .filter(i -> depths.get(i) == 0 || word(i - 2).matches("as|materialized"))
        .boxed()
        .toList();
  }

  /** The unquoted name, without its schema, or the placeholder that a write is aimed at. */
  public String target(int write) {
    int at = write + 1;
    while (word(at).matches("from|into|only|\\.") || word(at + 1).equals(".")) {
      at++;
    }
    return unquoted(word(at));
  }

  /** The first of these words from that place on and at its depth, or else where the depth ends. */
  public int find(int from, String... wanted) {
    List<String> any = List.of(wanted);
    int at = from;
    while (at < words.size()
        && depths.get(at) >= depths.get(from)
        && !(depths.get(at).equals(depths.get(from)) && any.contains(word(at)))) {
      at++;
    }
    return at;
  }

  /** The name that a word stands for. */
  public static String unquoted(String word) {
    return word.length() > 1 && word.startsWith("\"")
        ? word.substring(1, word.length() - 1).replace("\"\"", "\"")
        : word;
  }

  private static String normal(String word) {
    if (word.length() > 1 && word.startsWith("{")) {
      String name = word.substring(1, word.length() - 1).strip();
      return name.equalsIgnoreCase("table") ? "{table}" : "{" + name + "}";
    }
    return word.startsWith("\"") ? word : word.toLowerCase(Locale.ROOT);
  }

  private static int pastComment(String text, int from) {
    Matcher edge = COMMENT_EDGE.matcher(text).region(from, text.length());
    int open = 1;
    while (open > 0 && edge.find()) {
      open += edge.group().equals("/*") ? 1 : -1;
    }
    return open == 0 ? edge.end() : text.length();
  }
}
