package dev.muster.internal.sweep.template;

import dev.muster.internal.catalog.Identifiers;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Picks from a condition the parts, joined by AND, that an index on some columns could serve. */
final class Conjuncts {
  private Conjuncts() {}

  /**
   * The text of those that name one of the columns and can stand alone. Leaving a part out only
   * widens what the condition selects.
   */
  static List<String> on(List<SqlLexer.Token> condition, List<String> columns, Set<String> values) {
    return split(condition).stream()
        .filter(part -> standsAlone(part, values))
        .filter(part -> part.stream().anyMatch(token -> isOneOf(token, columns)))
        .map(part -> part.stream().map(Conjuncts::text).collect(Collectors.joining("", "(", "\n)")))
        .toList();
  }

  /** What follows the WHERE that belongs to the statement itself. */
  static List<SqlLexer.Token> whereOf(List<SqlLexer.Token> statement) {
    List<SqlLexer.Token> condition = new ArrayList<>();
    boolean inside = false;
    int depth = 0;
    for (SqlLexer.Token token : statement) {
      depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
      if (depth == 0
          && (token.is(";") || word(token).matches("where|returning|order|group|limit"))) {
        inside = condition.isEmpty() && word(token).equals("where");
      } else if (inside) {
        condition.add(token);
      }
    }
    return condition;
  }

  private static List<List<SqlLexer.Token>> split(List<SqlLexer.Token> condition) {
    List<List<SqlLexer.Token>> parts = new ArrayList<>();
    int start = 0;
    int depth = 0;
    boolean inBetween = false;
    for (int i = 0; i < condition.size(); i++) {
      SqlLexer.Token token = condition.get(i);
      String word = i > 0 && condition.get(i - 1).is(".") ? "" : word(token);
      depth += token.is("(") || token.is("[") || word.equals("case") ? 1 : 0;
      depth -= token.is(")") || token.is("]") || word.equals("end") ? 1 : 0;
      if (depth == 0 && word.equals("or")) {
        return List.of(condition);
      } else if (depth == 0 && word.equals("and") && !inBetween) {
        parts.add(condition.subList(start, i));
        start = i + 1;
      } else if (depth == 0 && word.matches("between|and")) {
        inBetween = word.equals("between");
      }
    }
    parts.add(condition.subList(start, condition.size()));
    return parts;
  }

  /** A qualified name may be that of a table which only the statement has. */
  private static boolean standsAlone(List<SqlLexer.Token> part, Set<String> values) {
    for (int i = 0; i < part.size(); i++) {
      SqlLexer.Token token = part.get(i);
      boolean qualifies = i + 1 < part.size() && part.get(i + 1).is(".");
      boolean fits =
          switch (token.kind()) {
            case PLACEHOLDER ->
                SqlTemplate.isTable(token)
                    ? qualifies
                    : values.contains(token.text())
                        || token.lowerCase().equals(SqlTemplate.FIRE_TIME);
            case WORD, QUOTED -> !qualifies || token.text().matches("\\d+");
            default -> true;
          };
      if (!fits) {
        return false;
      }
    }
    return true;
  }

  private static boolean isOneOf(SqlLexer.Token token, List<String> columns) {
    return token.kind() != SqlLexer.Kind.PLACEHOLDER
        && columns.contains(Identifiers.read(token.text()));
  }

  private static String word(SqlLexer.Token token) {
    return token.kind() == SqlLexer.Kind.WORD ? token.lowerCase() : "";
  }

  private static String text(SqlLexer.Token token) {
    if (token.kind() != SqlLexer.Kind.PLACEHOLDER) {
      return token.text();
    }
    return SqlTemplate.isTable(token) ? "t" : "{" + token.text() + "}";
  }
}
