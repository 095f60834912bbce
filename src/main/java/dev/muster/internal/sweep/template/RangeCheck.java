package dev.muster.internal.sweep.template;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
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

  static void check(List<SqlLexer.Token> tokens) {
    List<SqlLexer.Token> statement = new ArrayList<>();
    boolean any = false;
    for (SqlLexer.Token token : tokens) {
      if (token.is(";") && !statement.isEmpty()) {
        checkStatement(statement);
        statement.clear();
        any = true;
      } else if (token.kind() != SqlLexer.Kind.BLANK && !token.is(";")) {
        statement.add(token);
      }
    }
    if (!any || !statement.isEmpty()) {
      checkStatement(statement);
    }
  }

  private static void checkStatement(List<SqlLexer.Token> tokens) {
    if (tokens.stream().noneMatch(SqlTemplate::isRange)) {
      throw new IllegalArgumentException(
          "a statement has no {range}, so every batch would run it on the whole table; add WHERE {range}");
    }
    Deque<Level> outer = new ArrayDeque<>();
    Level level = new Level(false);
    String previous = "";
    for (SqlLexer.Token token : tokens) {
      boolean keyword = token.kind() == SqlLexer.Kind.WORD && !previous.equals(".");
      String word = keyword ? token.text().toLowerCase(Locale.ROOT) : "";
      if (SqlTemplate.isRange(token)) {
        level.and(Reach.CONFINED, previous.equals("not"));
      } else if (token.is("(") || word.equals("case")) {
        outer.push(level);
        level = new Level(previous.equals("not"));
      } else if ((token.is(")") || word.equals("end")) && !outer.isEmpty()) {
        level.closeInto(outer.element());
        level = outer.pop();
      } else if (word.equals("or")) {
        level.or();
      } else if (CLAUSES.contains(word) && !previous.equals("distinct")) {
        level.endClause();
        level.clause = word;
      }
      previous = token.text().toLowerCase(Locale.ROOT);
    }
    level.endClause();
  }
}
