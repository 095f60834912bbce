package dev.muster.internal.cli.sweep;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.internal.cli.input.SqlFile;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.job.Databases;
import dev.muster.sweep.Sweep;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say what a sweep changes. They are its identity, and fixed once it starts. */
public final class SweepChange {
  private static final Pattern PATTERN = Pattern.compile("(?:\"[^\"]*+\"?|[^,\"]++)++");

  @Option(
      names = {"-t", "--tables"},
      paramLabel = "PATTERN",
      required = true,
      description = "The tables, such as 'orders_*'. Repeat, or separate with commas.")
  List<String> tables = new ArrayList<>();

  @Option(
      names = "--sql",
      paramLabel = "SQL",
      description = "The statement for each batch, with {table} and {range}.")
  @Nullable String sql;

  @Option(
      names = {"-f", "--sql-file"},
      paramLabel = "FILE",
      description = "Read it from a file, or with - from standard input.")
  @Nullable String file;

  @Option(names = "--exclude", paramLabel = "PATTERN", description = "Tables to leave out.")
  List<String> exclusions = new ArrayList<>();

  @Option(
      names = {"-p", "--param"},
      paramLabel = "NAME=VALUE",
      description = "A value to bind to {NAME}. Repeat for more.")
  List<String> parameters = new ArrayList<>();

  @Option(
      names = "--from-key",
      paramLabel = "VALUE",
      description = "The least key to visit. Repeat for the key's next columns.")
  List<String> fromKey = new ArrayList<>();

  @Option(
      names = "--to-key",
      paramLabel = "VALUE",
      description = "The greatest key to visit, likewise.")
  List<String> toKey = new ArrayList<>();

  @Option(names = "--skip-keyless", description = "Leave out tables that have no key to walk by.")
  boolean skipKeyless;

  @Option(names = "--allow-no-match", description = "Accept a pattern that matches no table.")
  boolean allowNoMatch;

  @Option(
      names = "--allow-row-security",
      description = "Visit only the rows that row-level security lets this role see.")
  public boolean allowRowSecurity;

  private @Nullable String statement;

  public String statement() {
    if (statement == null) {
      if (sql != null && file == null) {
        statement = SqlFile.clean(sql);
      } else if (file != null && sql == null) {
        statement = SqlFile.read(file);
      } else {
        throw new IllegalArgumentException(
            "give the statement once, with either --sql or --sql-file");
      }
    }
    return statement;
  }

  public Sweep over(Databases databases) {
    Sweep sweep =
        Sweep.over(databases)
            .tables(patterns(tables).toArray(String[]::new))
            .excluding(patterns(exclusions).toArray(String[]::new));
    TypedValues.parameters(parameters).forEach(sweep::value);
    if (!fromKey.isEmpty()) {
      sweep.fromKey(fromKey.toArray());
    }
    if (!toKey.isEmpty()) {
      sweep.toKey(toKey.toArray());
    }
    if (skipKeyless) {
      sweep.skippingKeylessTables();
    }
    if (allowRowSecurity) {
      sweep.allowingRowSecurity();
    }
    return allowNoMatch ? sweep.allowingNoMatch() : sweep;
  }

  public void warnOfUnusedParameters(SweepSql sql) {
    for (String name : TypedValues.parameters(parameters).keySet()) {
      if (!sql.uses(name)) {
        Terminal.note(
            "Warning: --param %1$s is not used, as the SQL has no {%1$s} outside quotes and comments."
                .formatted(name));
      }
    }
  }

  /** Each option's value in one form. Parameters may be secrets, so only their digest is kept. */
  public Map<String, String> identity() {
    Map<String, String> identity = new LinkedHashMap<>();
    identity.put("--sql", statement());
    identity.put("--tables", String.join(",", patterns(tables)));
    identity.put("--exclude", String.join(",", patterns(exclusions)));
    identity.put("--from-key", fromKey.isEmpty() ? "" : JsonShapes.strings(fromKey).toString());
    identity.put("--to-key", toKey.isEmpty() ? "" : JsonShapes.strings(toKey).toString());
    ObjectNode values = JsonShapes.object();
    TypedValues.parameters(parameters).forEach(values::put);
    identity.put("--param", values.isEmpty() ? "" : "sha256:" + digest(values.toString()));
    return identity;
  }

  /** Splits at commas outside quotes. Order and repeats do not change what is swept. */
  private static List<String> patterns(List<String> given) {
    return given.stream()
        .flatMap(text -> PATTERN.matcher(text).results())
        .map(match -> match.group().strip())
        .filter(pattern -> !pattern.isEmpty())
        .distinct()
        .sorted()
        .toList();
  }

  private static String digest(String text) {
    try {
      return HexFormat.of()
          .formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
