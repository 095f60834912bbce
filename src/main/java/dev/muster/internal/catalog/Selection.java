package dev.muster.internal.catalog;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Texts;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Patterns and exclusions that pick tables, or schemas, from databases. Immutable. */
public record Selection(
    Target target,
    List<CatalogPattern> patterns,
    List<CatalogPattern> exclusions,
    boolean noMatchAllowed) {
  private static final Logger LOG = LoggerFactory.getLogger(Selection.class);
  private static final int MAX_PATTERNS = 10_000;

  /** What the patterns name. */
  public enum Target {
    SCHEMAS,
    TABLES,
    /** Tables, each with the tables that inherit from it. */
    TABLES_WITH_HEIRS
  }

  /** Reads the patterns, of which there must be at least one. */
  public static Selection of(Target target, String... patterns) {
    List<CatalogPattern> read = read(target, patterns);
    Checks.between("the number of patterns", read.size(), 1, MAX_PATTERNS);
    return new Selection(target, read, List.of(), false);
  }

  /** With more exclusions. */
  public Selection excluding(String... more) {
    List<CatalogPattern> all =
        Stream.concat(exclusions.stream(), read(target, more).stream()).toList();
    Checks.between("the number of exclusions", all.size(), 0, MAX_PATTERNS);
    return new Selection(target, patterns, all, noMatchAllowed);
  }

  /** Without the rule that every pattern must match. */
  public Selection allowingNoMatch() {
    return new Selection(target, patterns, exclusions, true);
  }

  /** As it is meant where there are these databases. */
  public Selection among(Set<String> databases) {
    UnaryOperator<List<CatalogPattern>> resolved =
        all -> all.stream().map(one -> one.among(databases)).toList();
    return new Selection(
        target, resolved.apply(patterns), resolved.apply(exclusions), noMatchAllowed);
  }

  /** Whether any pattern can match in that database. */
  public boolean reaches(String database) {
    return patterns.stream().anyMatch(pattern -> pattern.matchesDatabase(database));
  }

  /**
   * The table through which this one is reached, if not itself: the farthest of its ancestors that
   * a pattern names. A table that is named itself keeps row-level security that only it has.
   */
  public Optional<CatalogEntry> parent(TableFacts facts) {
    Set<Long> secured = facts.underRowSecurity();
    boolean keepsOwn = names(facts.table()) && secured.contains(facts.table().oid());
    return facts.ancestors().stream()
        .filter(this::names)
        .reduce((nearer, farther) -> farther)
        .filter(parent -> !keepsOwn || secured.contains(parent.oid()));
  }

  private boolean names(CatalogEntry entry) {
    return patterns.stream().anyMatch(pattern -> pattern.matches(entry, false));
  }

  /** Reads one database's catalog. */
  public Listing list(String database, Connection connection) throws SQLException {
    if (!PostgresCatalog.isPostgres(connection)) {
      return pick(
          target == Target.SCHEMAS
              ? JdbcCatalog.schemas(database, connection)
              : JdbcCatalog.tables(database, connection),
          true);
    }
    if (target == Target.SCHEMAS) {
      return pick(PostgresCatalog.schemas(database, connection), false);
    }
    Listing listing = pick(PostgresCatalog.tables(database, connection), false);
    return new Listing(
        PostgresCatalog.measured(listing.entries(), connection),
        listing.matched(),
        listing.nearMisses());
  }

  /**
   * Why the plan must fail, if a pattern matched nothing in all the databases that it can reach.
   *
   * @param databases every database's name, whether it was listed or not
   * @param deferred whether this is one database planned apart, which says little about the rest
   */
  public Optional<String> refusal(
      Set<String> databases, Map<String, Listing> listings, boolean deferred) {
    String noun = target == Target.SCHEMAS ? "schema" : "table";
    Set<CatalogPattern> matched = new HashSet<>();
    listings.values().forEach(listing -> matched.addAll(listing.matched()));
    for (CatalogPattern pattern : patterns) {
      if (noMatchAllowed || matched.contains(pattern)) {
        continue;
      }
      String problem =
          "%s pattern %s matches no %s".formatted(noun, Texts.quote(pattern.toString()), noun);
      if (databases.stream().filter(pattern::matchesDatabase).allMatch(listings::containsKey)) {
        return Optional.of(problem + "; " + advice(pattern, databases, listings));
      }
      if (!deferred) {
        LOG.warn("The {} in the databases listed now, but may in others", problem);
      }
    }
    for (CatalogPattern exclusion : exclusions) {
      if (!deferred && !matched.contains(exclusion)) {
        LOG.warn(
            "The exclusion {} leaves out no {}{}",
            Texts.quote(exclusion.toString()),
            noun,
            suggestion(exclusion, listings).map(near -> "; " + near).orElse(""));
      }
    }
    return Optional.empty();
  }

  /** Names an exclusion that leaves out nothing, but nearly matches a table that is picked. */
  public Optional<String> mistypedExclusion(Map<String, Listing> listings) {
    return exclusions.stream()
        .filter(
            one -> listings.values().stream().noneMatch(listing -> listing.matched().contains(one)))
        .flatMap(
            one ->
                suggestion(one, listings)
                    .map(near -> Texts.quote(one.toString()) + " leaves out no table; " + near)
                    .stream())
        .findFirst();
  }

  private static Optional<String> suggestion(
      CatalogPattern pattern, Map<String, Listing> listings) {
    return listings.values().stream()
        .map(listing -> listing.nearMisses().get(pattern))
        .filter(Objects::nonNull)
        .findFirst()
        .map(near -> "did you mean " + Texts.oneLine(near) + "?");
  }

  private String advice(
      CatalogPattern pattern, Set<String> databases, Map<String, Listing> listings) {
    if (databases.isEmpty()) {
      return "there are no databases; use allowingNoMatch() if that is normal";
    }
    if (databases.stream().noneMatch(read(target, pattern.text()).get(0)::matchesDatabase)) {
      return "its first part must be a database, one of %s, or else the table's schema"
          .formatted(Texts.quote(String.join(", ", databases)));
    }
    return suggestion(pattern, listings)
        .orElse(
            pattern.toString().matches("(?s).*[%,?].*")
                ? "the only wildcard is *, and each pattern is given on its own"
                : ErrorCode.NO_MATCH.advise(
                    "correct it, or use allowingNoMatch() if that is normal"));
  }

  private Listing pick(List<CatalogEntry> all, boolean anyCase) {
    Map<Long, CatalogEntry> byOid = new HashMap<>();
    all.forEach(entry -> byOid.put(entry.oid(), entry));
    List<CatalogEntry> picked = new ArrayList<>();
    Set<CatalogPattern> matched = new HashSet<>();
    for (CatalogEntry entry : all) {
      List<CatalogEntry> lineage = lineage(entry, byOid);
      if (anyMatch(patterns, lineage, anyCase, matched)
          && !anyMatch(exclusions, lineage, anyCase, matched)
          && entry.kind() != CatalogEntry.Kind.PARTITIONED) {
        picked.add(entry);
      }
    }
    Map<CatalogPattern, String> nearMisses = new HashMap<>();
    for (CatalogPattern pattern : patterns) {
      if (!matched.contains(pattern)) {
        all.stream()
            .filter(pattern::nearlyMatches)
            .findFirst()
            .ifPresent(near -> nearMisses.put(pattern, near.pattern()));
      }
    }
    for (CatalogPattern exclusion : exclusions) {
      if (!matched.contains(exclusion)) {
        exclusion
            .nearest(picked.stream().flatMap(entry -> lineage(entry, byOid).stream()).toList())
            .ifPresent(near -> nearMisses.put(exclusion, near.pattern()));
      }
    }
    return new Listing(picked, matched, nearMisses);
  }

  /** The entry, and the tables whose names stand for it too. */
  private List<CatalogEntry> lineage(CatalogEntry entry, Map<Long, CatalogEntry> byOid) {
    List<CatalogEntry> lineage = new ArrayList<>(List.of(entry));
    if (entry.kind() != CatalogEntry.Kind.PLAIN || target == Target.TABLES_WITH_HEIRS) {
      for (int i = 0; i < lineage.size(); i++) {
        for (Long oid : lineage.get(i).parents()) {
          CatalogEntry parent = byOid.get(oid);
          if (parent != null && !lineage.contains(parent)) {
            lineage.add(parent);
          }
        }
      }
    }
    return lineage;
  }

  private static boolean anyMatch(
      List<CatalogPattern> patterns,
      List<CatalogEntry> lineage,
      boolean anyCase,
      Set<CatalogPattern> matched) {
    List<CatalogPattern> hits =
        patterns.stream()
            .filter(pattern -> lineage.stream().anyMatch(entry -> pattern.matches(entry, anyCase)))
            .toList();
    matched.addAll(hits);
    return !hits.isEmpty();
  }

  private static List<CatalogPattern> read(Target target, String... patterns) {
    Function<String, CatalogPattern> reader =
        target == Target.SCHEMAS ? CatalogPattern::ofSchemas : CatalogPattern::ofTables;
    return Arrays.stream(Checks.given("patterns", patterns)).map(reader).toList();
  }
}
