package dev.muster.internal.sweep.template;

import dev.muster.internal.catalog.Identifiers;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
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

  private static final Set<String> NO_ALIAS =
      Set.of(
          "set",
          "where",
          "using",
          "join",
          "inner",
          "left",
          "right",
          "full",
          "cross",
          "natural",
          "on",
          "returning",
          "group",
          "order",
          "limit",
          "offset",
          "fetch",
          "for",
          "having",
          "window",
          "union",
          "intersect",
          "except",
          "tablesample",
          "when");

  /** A placeholder at that token, within those parentheses of that statement. */
  private record Use(int at, List<Integer> scope, String alias) {
    boolean sees(Use other) {
      return other.scope.size() <= scope.size()
          && scope.subList(0, other.scope.size()).equals(other.scope);
    }
  }

  private final Map<Integer, Role> roles = new HashMap<>();
  private final Map<Integer, String> aliases = new HashMap<>();
  private final Set<String> words = new HashSet<>();
  private boolean only;
  private boolean strayRange;

  TableUses(List<SqlLexer.Token> tokens) {
    int[] code = IntStream.range(0, tokens.size()).filter(i -> !tokens.get(i).isBlank()).toArray();
    IntFunction<String> word =
        i -> i < 0 || i >= code.length ? "" : tokens.get(code[i]).lowerCase();
    List<Use> tables = new ArrayList<>();
    List<Use> ranges = new ArrayList<>();
    List<Integer> scope = new ArrayList<>(List.of(-1));
    for (int i = 0; i < code.length; i++) {
      int at = code[i];
      SqlLexer.Token token = tokens.get(at);
      if (token.is(";")) {
        scope = new ArrayList<>(List.of(at));
      } else if (token.is("(")) {
        scope.add(at);
      } else if (token.is(")") && scope.size() > 1) {
        scope.remove(scope.size() - 1);
      } else if (SqlTemplate.isRange(token)) {
        ranges.add(new Use(at, List.copyOf(scope), SqlTemplate.alias(token)));
      } else if (!SqlTemplate.isTable(token)) {
        words.add(word.apply(i));
      } else if (word.apply(i + 1).equals(".")) {
        roles.put(at, Role.QUALIFIER);
      } else {
        String before = word.apply(i - 2) + " " + word.apply(i - 1);
        int next = word.apply(i + 1).equals("as") ? i + 2 : i + 1;
        boolean aliased =
            word.apply(next).matches("(?s)[\\p{L}_\"].*") && !NO_ALIAS.contains(word.apply(next));
        String alias = aliased ? tokens.get(code[next]).text() : "";
        if (!before.equals("insert into")) {
          tables.add(new Use(at, List.copyOf(scope), alias));
        }
        boolean changed = before.matches("(?s).* (update|only)|delete from|merge into");
        roles.put(at, changed ? Role.DRIVING : Role.WHOLE);
        only |= before.endsWith(" only");
      }
    }

    ranges.forEach(range -> tie(range, tables));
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

  public boolean hasDriver() {
    return roles.containsValue(Role.DRIVING);
  }

  private void tie(Use range, List<Use> tables) {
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
