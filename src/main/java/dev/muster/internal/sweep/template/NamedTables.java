package dev.muster.internal.sweep.template;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the words of some SQL that plainly name a table without its schema. */
final class NamedTables {
  private NamedTables() {}

  /**
   * As they are written. Some may be no tables, such as the column in {@code extract(day FROM at)}.
   */
  static List<String> in(SqlStatement statement) {
    List<String> names = new ArrayList<>();
    Set<String> subqueries = new HashSet<>();
    Map<Integer, String> clauses = new HashMap<>();
    for (int i = 0; i < statement.words().size(); i++) {
      String word = statement.word(i);
      String before = statement.word(i - 1);
      int depth = statement.depths().get(i);
      if (word.matches("select|from|using|where|set|returning|group|order|values")
          || before.equals("(")) {
        clauses.put(depth, word);
      }
      boolean listed = before.equals(",") && clauses.getOrDefault(depth, "").matches("from|using");
      boolean leads =
          before.matches("from|join|into|update|using|table|only")
              && !statement.word(i - 2).equals("distinct");
      if (statement.word(i + 1).equals("as")
          && statement.word(i + 2).matches("\\(|materialized|not")) {
        subqueries.add(word);
      } else if ((listed || leads)
          && word.matches("(?s)[\\p{L}_\"].*")
          && !word.matches("(?s)e'.*")
          && !statement.word(i + 1).equals(".")) {
        names.add(word);
      }
    }
    names.removeAll(subqueries);
    return names;
  }
}
