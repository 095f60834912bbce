package dev.muster.internal.sweep.template;

import dev.muster.internal.catalog.Identifiers;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * What each {@code {table}} of a statement is there for. That matters when the swept table is one
 * part of a larger one: the batch is in the part, but a row that it refers to may be in any.
 */
public final class TableUses {
  public enum Role {
    /** A {@code {range}} confines it. */
    RANGED,
    /** It is changed, or drives the query, and only a subquery or a join ties it to the range. */
    DRIVING,
    /** It is looked up or inserted into. */
    WHOLE,
    /** It qualifies a column. */
    QUALIFIER
  }

  private static final Pattern ALIAS =
      Pattern.compile(
          "(?s)(?!(set|where|using|join|inner|left|right|full|cross|natural|on|returning|group|order|limit|offset|fetch|for|having|window|union|intersect|except|tablesample|when)$)[\\p{L}_\"].*");

  /**
   * Words by which one row of a result can depend on other rows of a table, or on their absence.
   */
  private static final Set<String> ACROSS_ROWS =
      Set.of("over", "group", "distinct", "limit", "fetch", "left", "right", "full", "except");

  /** A column that equals its namesake, as in {@code t.id = b.id} or {@code id IN (SELECT id}. */
  private static final String SAME_COLUMN =
      " (where|and|on|[(,]) (\\S+ \\. )?%1$s (= (\\S+ \\. )?|(, [^()=]+ )?(\\) )?(in|= any( \\( array)?) \\( select (\\S+ [.,] )*)%1$s ($|[a-z),;])";

  /** A placeholder at that token, within those parentheses of that statement. */
  private record Use(int at, List<Integer> scope, String alias) {
    boolean sees(Use other) {
      return other.scope.size() <= scope.size()
          && scope.subList(0, other.scope.size()).equals(other.scope);
    }
  }

  private final Map<Integer, Role> roles = new HashMap<>();
  private final Map<Integer, String> aliases = new HashMap<>();
  private final List<String> words = new ArrayList<>();
  private final List<Use> tables = new ArrayList<>();
  private final Set<Use> inExpressions = new HashSet<>();
  private boolean only;
  private boolean strayRange;

  TableUses(List<SqlLexer.Token> tokens) {
    int[] code = IntStream.range(0, tokens.size()).filter(i -> !tokens.get(i).isBlank()).toArray();
    IntFunction<String> word =
        i -> i < 0 || i >= code.length ? "" : tokens.get(code[i]).lowerCase();
    List<Use> ranges = new ArrayList<>();
    List<Integer> scope = new ArrayList<>(List.of(-1));
    Set<Integer> expressions = new HashSet<>();
    for (int i = 0; i < code.length; i++) {
      int at = code[i];
      SqlLexer.Token token = tokens.get(at);
      words.add(
          token.kind() == SqlLexer.Kind.PLACEHOLDER
              ? "{}"
              : token.text().startsWith("\"") ? Identifiers.read(token.text()) : word.apply(i));
      if (token.is(";")) {
        scope = new ArrayList<>(List.of(at));
      } else if (token.is("(")) {
        scope.add(at);
        if (!word.apply(i - 1).matches("from|join|using|as|materialized")) {
          expressions.add(at);
        }
      } else if (token.is(")") && scope.size() > 1) {
        scope.remove(scope.size() - 1);
      } else if (SqlTemplate.isRange(token)) {
        ranges.add(new Use(at, List.copyOf(scope), SqlTemplate.alias(token)));
      } else if (SqlTemplate.isTable(token) && word.apply(i + 1).equals(".")) {
        roles.put(at, Role.QUALIFIER);
      } else if (SqlTemplate.isTable(token)) {
        String before = word.apply(i - 2) + " " + word.apply(i - 1);
        int next = word.apply(i + 1).equals("as") ? i + 2 : i + 1;
        String alias =
            ALIAS.matcher(word.apply(next)).matches() ? tokens.get(code[next]).text() : "";
        Use use = new Use(at, List.copyOf(scope), alias);
        if (!before.equals("insert into")) {
          tables.add(use);
        }
        if (!Collections.disjoint(scope, expressions)) {
          inExpressions.add(use);
        }
        boolean changed = before.matches("(?s).* (update|only)|delete from|merge into");
        roles.put(at, changed ? Role.DRIVING : Role.WHOLE);
        only |= before.endsWith(" only");
      }
    }

    ranges.forEach(this::tie);
  }

  Role role(int token) {
    return Objects.requireNonNull(roles.get(token));
  }

  /** The alias of the table that the range at that token confines; empty if it has none. */
  public String aliasFor(int token) {
    return aliases.getOrDefault(token, "");
  }

  public boolean hasTable() {
    return !roles.isEmpty();
  }

  public boolean hasWord(String word) {
    return words.contains(word);
  }

  /** Whether each range stands beside the {@code {table}} that it confines, with no ONLY. */
  public boolean rangesAreTied() {
    return !strayRange && !only;
  }

  public boolean hasOnly() {
    return only;
  }

  public boolean has(Role role) {
    return roles.containsValue(role);
  }

  /** Whether it takes in all of a row's columns, by a star or by an alias on its own. */
  public boolean readsWholeRows() {
    return says(" (select|returning|distinct|[.,]) \\* ")
        || tables.stream()
            .map(table -> Pattern.quote(Identifiers.read(table.alias)))
            .anyMatch(alias -> says("(?<!\\{}| as) " + alias + " (?!\\.)"));
  }

  /** Whether it may give the column a new value. */
  public boolean maySet(String column) {
    return says(" set \\( | (set|,) " + Pattern.quote(column) + " = ");
  }

  /**
   * Whether each {@code {table}} that drives a statement plainly needs only the batch's own rows,
   * so that the batch's part can stand for it.
   */
  public boolean drivesOwnRows(List<String> key) {
    List<Use> drivers = tables.stream().filter(use -> role(use.at) == Role.DRIVING).toList();
    if (drivers.stream().map(use -> use.scope.get(0)).distinct().count() < drivers.size()) {
      return false;
    }
    if (strayRange) {
      return Collections.disjoint(drivers, inExpressions)
          && Collections.disjoint(words, ACROSS_ROWS);
    }
    Predicate<String> joins = column -> says(SAME_COLUMN.formatted(Pattern.quote(column)));
    return drivers.isEmpty() || joins.test("ctid") || key.stream().allMatch(joins);
  }

  /** Searches the words, which have a space on each side. */
  private boolean says(String pattern) {
    return Pattern.compile(pattern).matcher(" " + String.join(" ", words) + " ").find();
  }

  private void tie(Use range) {
    String alias = Identifiers.read(range.alias);
    Optional<Use> owner =
        tables.stream()
            .filter(range::sees)
            .filter(table -> alias.isEmpty() || alias.equals(Identifiers.read(table.alias)))
            .max(
                Comparator.<Use>comparingInt(table -> table.scope.size())
                    .thenComparingInt(table -> table.at < range.at ? table.at : -table.at));
    strayRange |= owner.isEmpty();
    for (Use table : tables) {
      if (owner
          .map(ranged -> ranged.sees(table) && !table.sees(ranged))
          .orElse(table.scope.get(0).equals(range.scope.get(0)))) {
        roles.replace(table.at, Role.WHOLE, Role.DRIVING);
      }
    }
    owner.ifPresent(
        table -> {
          roles.put(table.at, Role.RANGED);
          aliases.put(range.at, table.alias);
        });
  }
}
