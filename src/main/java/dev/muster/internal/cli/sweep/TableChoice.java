package dev.muster.internal.cli.sweep;

import dev.muster.internal.catalog.Listing;
import dev.muster.internal.catalog.Selection;
import dev.muster.internal.catalog.Survey;
import dev.muster.internal.cli.connect.FleetPool;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.Databases;
import dev.muster.job.MusterException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import picocli.CommandLine.Option;

/** The options that say which tables of which databases a command works on. */
public final class TableChoice {
  private static final Pattern PATTERN = Pattern.compile("(?:\"[^\"]*+\"?|[^,\"]++)++");

  /** With those that take no connections, which must count as down and not as done. */
  private static final String DATABASES =
      "SELECT datname FROM pg_catalog.pg_database WHERE NOT datistemplate";

  @Option(
      names = {"-t", "--tables"},
      paramLabel = "PATTERN",
      description = "The tables, such as 'orders_*'. Repeat, or separate with commas.")
  List<String> tables = new ArrayList<>();

  @Option(names = "--exclude", paramLabel = "PATTERN", description = "Those to leave out.")
  List<String> exclusions = new ArrayList<>();

  @Option(
      names = "--databases",
      paramLabel = "PATTERN",
      description = "Work on these databases of the server, such as 'tenant*'.")
  List<String> databases = new ArrayList<>();

  @Option(names = "--allow-no-match", description = "Accept a pattern that matches nothing.")
  public boolean allowNoMatch;

  @Option(
      names = "--in-table-schema",
      description = "Look for the SQL's unqualified names in each table's own schema.")
  public boolean inTableSchema;

  public boolean hasTables() {
    return !tables.isEmpty();
  }

  public String[] tables() {
    if (tables.isEmpty()) {
      throw new IllegalArgumentException("no tables are given; add --tables PATTERN");
    }
    return patterns(tables);
  }

  public String[] exclusions() {
    return patterns(exclusions);
  }

  public boolean isFleet() {
    return !databases.isEmpty();
  }

  /**
   * The session's database, or those that match on its server each time that they are asked for.
   */
  public Databases databases(Session session, FleetPool fleet) {
    if (!isFleet()) {
      return Databases.of(session.doctor().server().database(), session.pool());
    }
    return Databases.lookup(
        () -> matching(session).stream().collect(Collectors.toMap(name -> name, fleet::source)));
  }

  private Set<String> matching(Session session) {
    List<String> all = session.sql().statement(DATABASES).read(row -> row.getString(1));
    Set<String> found = new TreeSet<>();
    for (String pattern : patterns(databases)) {
      if (pattern.contains(".")) {
        throw new IllegalArgumentException(
            "--databases "
                + Texts.quote(pattern)
                + " has a dot; give databases alone, whose names have none");
      }
      List<String> matches =
          all.stream()
              .filter(Selection.of(Selection.Target.SCHEMAS, pattern + ".*")::reaches)
              .toList();
      if (matches.isEmpty() && !allowNoMatch) {
        throw new MusterException(
            "--databases %s matches no database; the server has %s"
                .formatted(Texts.quote(pattern), Wording.names(all)));
      }
      found.addAll(matches);
    }
    for (String exclusion : exclusions()) {
      if (exclusion.endsWith(".*.*")) { // so it need not answer
        found.removeIf(Selection.of(Selection.Target.TABLES_WITH_HEIRS, exclusion)::reaches);
      }
    }
    return found;
  }

  /** A table that was meant to be kept cannot be brought back, so a near miss stops new work. */
  public void refuseMistypedExclusion(Databases where) throws InterruptedException {
    if (exclusions.isEmpty() || tables.isEmpty() || allowNoMatch) {
      return;
    }
    Map<String, DataSource> all = where.current();
    Selection selection =
        Selection.of(Selection.Target.TABLES_WITH_HEIRS, tables())
            .excluding(exclusions())
            .among(all.keySet());
    Survey<Listing> survey =
        Survey.of(all, selection::reaches, where.planningTimeout(), selection::list);
    Optional<String> slip = selection.mistypedExclusion(survey.answers());
    if (slip.isPresent()) {
      throw new MusterException(
          "--exclude " + slip.get() + " If it is right as it is, add --allow-no-match");
    }
  }

  public void identify(Map<String, String> identity) {
    identity.put("--tables", String.join(",", patterns(tables)));
    identity.put("--exclude", String.join(",", exclusions()));
    identity.put("--databases", String.join(",", patterns(databases)));
    identity.put("--in-table-schema", inTableSchema ? "on" : "");
  }

  /** Splits at commas outside quotes. Order and repeats do not change what is meant. */
  public static String[] patterns(List<String> given) {
    return given.stream()
        .flatMap(text -> PATTERN.matcher(text).results())
        .map(match -> match.group().strip())
        .filter(pattern -> !pattern.isEmpty())
        .distinct()
        .sorted()
        .toArray(String[]::new);
  }

  /** Likewise, for columns, whose order counts. */
  static String[] columns(List<String> given) {
    return given.stream()
        .flatMap(text -> PATTERN.matcher(text).results())
        .map(match -> match.group().strip())
        .toArray(String[]::new);
  }
}
