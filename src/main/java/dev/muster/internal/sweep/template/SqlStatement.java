package dev.muster.internal.sweep.template;

import dev.muster.internal.catalog.Identifiers;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The outline of one statement of a sweep's SQL.
 *
 * @param words its tokens without comments; in lower case, but for quoted names and values'
 *     placeholders. A range is {@code {range}} whatever its alias.
 * @param depths how many parentheses enclose each word
 */
public record SqlStatement(List<String> words, List<Integer> depths) {
  private static final Set<String> WRITES = Set.of("insert", "update", "delete", "merge");

  /** Cuts SQL at its semicolons. */
  public static List<SqlStatement> split(String sql) {
    return split(SqlLexer.tokens(sql.replace('\uFEFF', ' ')));
  }

  static List<SqlStatement> split(List<SqlLexer.Token> tokens) {
    List<SqlStatement> statements = new ArrayList<>(List.of(empty()));
    int depth = 0;
    for (SqlLexer.Token token : tokens) {
      if (token.is(";")) {
        statements.add(empty());
      } else if (!token.isBlank()) {
        SqlStatement last = statements.get(statements.size() - 1);
        depth -= token.is(")") ? 1 : 0;
        last.words.add(normal(token));
        last.depths.add(depth);
        depth += token.is("(") ? 1 : 0;
      }
    }
    return statements.stream().filter(statement -> !statement.words.isEmpty()).toList();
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
    return Identifiers.read(word(at));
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

  private static SqlStatement empty() {
    return new SqlStatement(new ArrayList<>(), new ArrayList<>());
  }

  private static String normal(SqlLexer.Token token) {
    String text = token.text();
    if (token.kind() == SqlLexer.Kind.PLACEHOLDER) {
      String name =
          SqlTemplate.isTable(token) ? "table" : SqlTemplate.isRange(token) ? "range" : text;
      return "{" + name + "}";
    }
    return text.startsWith("\"") ? text : token.lowerCase();
  }
}
