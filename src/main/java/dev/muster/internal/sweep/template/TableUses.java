package dev.muster.internal.sweep.template;

import dev.muster.internal.catalog.Identifiers;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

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

  /** A placeholder at that token, within those parentheses of that statement. */
  record Use(int at, List<Integer> scope, String alias) {
    int level() {
      return scope.get(scope.size() - 1);
    }

    boolean sees(Use other) {
      return other.scope.size() <= scope.size()
          && scope.subList(0, other.scope.size()).equals(other.scope);
    }
  }

  private final Map<Integer, Role> roles = new HashMap<>();
  private final Map<Integer, String> aliases = new HashMap<>();
  private final ScopedWords words = new ScopedWords();
  private final List<Use> tables = new ArrayList<>();
  private final List<Use> ranges = new ArrayList<>();
  private boolean only;
  private boolean strayRange;

  TableUses(List<SqlLexer.Token> tokens) {
    int[] code = IntStream.range(0, tokens.size()).filter(i -> !tokens.get(i).isBlank()).toArray();
    IntFunction<String> word =
        i -> i < 0 || i >= code.length ? "" : tokens.get(code[i]).lowerCase();
    List<Integer> scope = new ArrayList<>(List.of(-1));
    for (int i = 0; i < code.length; i++) {
      int at = code[i];
      SqlLexer.Token token = tokens.get(at);
      words.add(token, at, scope.get(scope.size() - 1));
      if (token.is(";")) {
        scope = new ArrayList<>(List.of(at));
      } else if (token.is("(")) {
        scope.add(at);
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
        if (!before.equals("insert into")) {
          tables.add(new Use(at, List.copyOf(scope), alias));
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
    return words.match(Pattern.quote(word));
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
    return words.match("(select|returning|distinct|[.,]) \\*")
        || tables.stream()
            .map(table -> Pattern.quote(Identifiers.read(table.alias)))
            .anyMatch(alias -> words.match("(?<!\\{table} | as )" + alias + "(?! \\.)"));
  }

  /** Whether it may give the column a new value. */
  public boolean maySet(String column) {
    return words.match("set \\(|(set|,) " + Pattern.quote(column) + " =");
  }

  /**
   * Whether each {@code {table}} that drives a statement plainly needs only the batch's own rows,
   * so that the batch's part can stand for it.
   */
  public boolean drivesOwnRows(List<String> key) {
    return tables.stream()
        .filter(use -> role(use.at) == Role.DRIVING)
        .allMatch(
            driver -> {
              List<Use> anchors =
                  strayRange
                      ? ranges
                      : tables.stream().filter(use -> role(use.at) == Role.RANGED).toList();
              return anchors.stream()
                  .anyMatch(
                      anchor ->
                          Stream.of(key, List.of("ctid"))
                              .anyMatch(
                                  columns ->
                                      new KeyJoin(words, columns)
                                          .ties(driver, anchor, strayRange)));
            });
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
