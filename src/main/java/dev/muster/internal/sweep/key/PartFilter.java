package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.sweep.template.SqlLexer;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The condition that picks one part's rows from its parent, in a form by which the planner leaves
 * the other parts out.
 */
public record PartFilter(List<SqlLexer.Token> tokens, Set<String> columns) {
  private static final Set<String> BEFORE_A_COLUMN =
      Set.of("and", "or", "not", "from", "case", "when", "then", "else");

  /** A CHECK lets a row in if it gives null. These never do, on a column without nulls. */
  private static final Pattern PLAIN_COMPARISONS =
      Pattern.compile(
          "(?:[()<>=:,\\[\\] ]|\\b(?:and|or|any|array)\\b|\\b(?!null\\b)\\w++(?!\\())*+");

  /**
   * Picks a partition by its bounds, and an heir by its oid and its checks.
   *
   * @param checks its checks that read one NOT NULL column each, and give the same in any session
   */
  static PartFilter of(
      long oid, @Nullable String bounds, List<String> checks, Set<String> columns) {
    Stream<String> plain =
        checks.stream().filter(PartFilter::isPlain).map(check -> " AND " + check);
    String heir = "tableoid = " + oid + "::oid" + plain.collect(Collectors.joining());
    return new PartFilter(SqlLexer.tokens(bounds != null ? bounds : heir), columns);
  }

  /** Whether it has one of those columns. */
  public boolean reads(Predicate<String> column) {
    return tokens.stream()
        .map(token -> Identifiers.read(token.text()))
        .filter(columns::contains)
        .anyMatch(column);
  }

  /** The condition, with the qualifier before each column. */
  public String sql(String qualifier) {
    StringBuilder sql = new StringBuilder("(");
    String previous = "(";
    boolean unit = false;
    for (int i = 0; i < tokens.size(); i++) {
      SqlLexer.Token token = tokens.get(i);
      String name = Identifiers.read(token.text());
      boolean leads =
          i + 1 < tokens.size() && (tokens.get(i + 1).is("(") || tokens.get(i + 1).is("."));
      boolean follows = BEFORE_A_COLUMN.contains(previous) || previous.matches("[^\\w:.\"']");
      // PostgreSQL writes its keywords in capitals, and a column with any in quotes.
      boolean column =
          (columns.contains(name) || name.equals("tableoid"))
              && (token.text().equals(name) || token.text().startsWith("\""));
      sql.append(column && follows && !leads && !unit ? qualifier : "")
          .append(token.is("?") ? "??" : token.text());
      if (!token.isBlank()) {
        unit = previous.equals("extract");
        previous = token.lowerCase();
      }
    }
    return sql.append(")").toString();
  }

  private static boolean isPlain(String check) {
    StringBuilder code = new StringBuilder();
    for (SqlLexer.Token token : SqlLexer.tokens(check)) {
      String literal = token.text().contains("NULL") ? "null" : "x";
      code.append(token.kind() == SqlLexer.Kind.QUOTED ? literal : token.text());
    }
    return PLAIN_COMPARISONS.matcher(code.toString().toLowerCase(Locale.ROOT)).matches();
  }
}
