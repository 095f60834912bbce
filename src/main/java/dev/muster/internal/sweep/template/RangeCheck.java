package dev.muster.internal.sweep.template;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * Refuses statements that plainly reach beyond their batch, and so would change rows once for every
 * batch: those without {@code {range}}, and those in which an OR or a NOT escapes it.
 */
final class RangeCheck {
  private static final Set<String> CLAUSES =
      Set.of(
          "select",
          "from",
          "where",
          "join",
          "on",
          "using",
          "set",
          "having",
          "returning",
          "group",
          "order",
          "union",
          "intersect",
          "except",
          "when",
          "then",
          "else");

  /** How an expression stands to the range. Of terms joined by AND, the last in this order wins. */
  private enum Reach {
    UNRELATED,
    ESCAPES,
    CONFINED
  }

  /** The expression being read at one depth of parentheses. */
  private static final class Level {
    final boolean negated;
    final Set<Reach> arms = EnumSet.noneOf(Reach.class);
    Reach arm = Reach.UNRELATED;
    String clause = "";
    boolean selectsRange;

    Level(boolean negated) {
      this.negated = negated;
    }

    void and(Reach term, boolean not) {
      Reach reach = not && term == Reach.CONFINED ? Reach.ESCAPES : term;
      arm = reach.compareTo(arm) > 0 ? reach : arm;
    }

    void or() {
      arms.add(arm);
      arm = Reach.UNRELATED;
    }

    Reach end() {
      or();
      Reach reach = arms.size() == 1 ? arms.iterator().next() : Reach.ESCAPES;
      arms.clear();
      return reach;
    }

    void endClause() {
      Reach reach = end();
      if (reach == Reach.ESCAPES) {
        throw new IllegalArgumentException(
            "an OR or a NOT in the SQL reaches rows outside {range}, which every batch would change again; write {range} AND (a OR b)");
      }
      selectsRange |= reach == Reach.CONFINED;
    }

    /** Ends this level. A subquery on the range confines a WHERE, as in {@code id IN (...)}. */
    void closeInto(Level outer) {
      if (clause.isEmpty()) {
        outer.and(end(), negated);
        return;
      }
      endClause();
      if (selectsRange && !negated && outer.clause.equals("where")) {
        outer.and(Reach.CONFINED, false);
      }
    }
  }

  private RangeCheck() {}

  static void check(List<SqlStatement> statements) {
    if (statements.isEmpty()
        || !statements.stream().allMatch(one -> one.words().contains("{range}"))) {
      throw new IllegalArgumentException(
          "a statement has no {range}, so every batch would run it on the whole table; add WHERE {range}");
    }
    statements.forEach(RangeCheck::refuseEscapes);
  }

  private static void refuseEscapes(SqlStatement statement) {
    Deque<Level> outer = new ArrayDeque<>();
    Level level = new Level(false);
    for (int i = 0; i < statement.words().size(); i++) {
      String previous = statement.word(i - 1);
      String word = statement.word(i);
      if (previous.equals(".") && word.matches("\\w+")) {
        continue; // a column's name, even if it looks like a keyword
      }
      if (word.equals("{range}")) {
        level.and(Reach.CONFINED, previous.equals("not"));
      } else if (word.equals("(") || word.equals("case")) {
        outer.push(level);
        level = new Level(previous.equals("not"));
      } else if ((word.equals(")") || word.equals("end")) && !outer.isEmpty()) {
        level.closeInto(outer.element());
        level = outer.pop();
      } else if (word.equals("or")) {
        level.or();
      } else if (CLAUSES.contains(word) && !previous.equals("distinct")) {
        level.endClause();
        level.clause = word;
      }
    }
    level.endClause();
  }
}
