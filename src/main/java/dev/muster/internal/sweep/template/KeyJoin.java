package dev.muster.internal.sweep.template;

import dev.muster.internal.catalog.Identifiers;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Knows the plain ways to say that a table's row is the batch's own row, by those columns. */
record KeyJoin(ScopedWords words, List<String> columns) {
  /** Words by which a row of a result can depend on other rows of a table, or on their absence. */
  private static final String ACROSS_ROWS =
      "over|group|distinct|limit|fetch|left|right|full|except";

  /** The anchor is a ranged table, or if {@code stray} a range that has no table of its own. */
  boolean ties(TableUses.Use table, TableUses.Use anchor, boolean stray) {
    if (stray && words.match(ACROSS_ROWS)) {
      return false;
    } else if (table.level() == anchor.level()) {
      return joins(table, name(anchor));
    } else if (stray) {
      String onlySource = "from @ (as )?\\S+ where|(\\S+) as (materialized )?@ .* from \\2 where";
      return givesKey(table) && words.matchAt(anchor.level(), table.level(), onlySource);
    }
    return givesKey(anchor)
        && (isIn(table, anchor)
            || words
                .namesOf(table.level(), anchor.level())
                .anyMatch(name -> joins(table, Pattern.quote(name))));
  }

  /** As in {@code WHERE t.id = b.id}. */
  private boolean joins(TableUses.Use table, String other) {
    String equal = "(where|and|on) (%1$s \\. %3$s = %2$s|%2$s \\. %3$s = %1$s) \\. %3$s [a-z;)]+";
    return !words.matchAt(table.level(), table.level(), "or")
        && columns.stream()
            .map(Pattern::quote)
            .allMatch(
                column ->
                    words.matchAt(
                        table.level(), table.level(), equal.formatted(name(table), other, column)));
  }

  /** As in {@code WHERE id IN (SELECT id FROM}, or the same with {@code = ANY (ARRAY(}. */
  private boolean isIn(TableUses.Use table, TableUses.Use anchor) {
    String list =
        columns.stream()
            .map(column -> "(%1$s \\. )?" + Pattern.quote(column).replace("%", "%%"))
            .collect(Collectors.joining(" , "));
    int deeper = anchor.scope().size() - table.scope().size();
    String test = deeper == 1 ? "in" : "= any \\( array";
    return deeper <= 2
        && anchor.sees(table)
        && words.matchAround(
            anchor.level(),
            "(where|and) (\\( )?"
                + list.formatted(name(table))
                + " (\\) )?"
                + test
                + " @ select "
                + list.formatted(name(anchor))
                + " from");
  }

  /** Whether the subquery selects the key, as it is, from that table alone. */
  private boolean givesKey(TableUses.Use table) {
    String select =
        "select (.* , )?(%1$s \\. )?(%2$s|\\*) (, .* )?from \\{table} (as )?(%1$s )?(where|\\))";
    return !words.matchAt(table.level(), table.level(), "union")
        && columns.stream()
            .map(Pattern::quote)
            .allMatch(
                column ->
                    words.matchAt(
                        table.level(), table.level(), select.formatted(name(table), column)));
  }

  private static String name(TableUses.Use use) {
    return Pattern.quote(use.alias().isEmpty() ? "{table}" : Identifiers.read(use.alias()));
  }
}
