package dev.muster.internal.cli.sweep;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.internal.cli.input.SqlFile;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.job.Databases;
import dev.muster.sweep.Sweep;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say which rows of the tables count. */
public final class RowChoice {
  @Option(
      names = "--where",
      paramLabel = "CONDITION",
      description = "Only the rows that meet this.")
  @Nullable String where;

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
  public boolean skipKeyless;

  @Option(
      names = "--allow-row-security",
      description = "Visit only the rows that row-level security lets this role see.")
  public boolean allowRowSecurity;

  /** Whether any option leaves a row out. */
  public boolean narrows() {
    return where != null || !fromKey.isEmpty() || !toKey.isEmpty();
  }

  public Sweep over(Databases databases, TableChoice tables) {
    Sweep sweep = Sweep.over(databases).tables(tables.tables()).excluding(tables.exclusions());
    TypedValues.parameters(parameters).forEach(sweep::value);
    if (where != null) {
      sweep.where(filter());
    }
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
    if (tables.inTableSchema) {
      sweep.inTableSchema();
    }
    return tables.allowNoMatch ? sweep.allowingNoMatch() : sweep;
  }

  public void warnOfUnusedParameters(String statement) {
    SweepSql sql = SweepSql.of(statement + "\n;" + filter());
    for (String name : TypedValues.parameters(parameters).keySet()) {
      if (!sql.uses(name)) {
        Terminal.note(
            "Warning: --param %1$s is not used, as the SQL has no {%1$s} outside quotes and comments."
                .formatted(name));
      }
    }
  }

  /** Each option's value in one form. Parameters may be secrets, so only their digest is kept. */
  public void identify(Map<String, String> identity) {
    identity.put("--where", filter());
    identity.put("--from-key", fromKey.isEmpty() ? "" : JsonShapes.strings(fromKey).toString());
    identity.put("--to-key", toKey.isEmpty() ? "" : JsonShapes.strings(toKey).toString());
    ObjectNode values = JsonShapes.object();
    TypedValues.parameters(parameters).forEach(values::put);
    identity.put("--param", values.isEmpty() ? "" : "sha256:" + digest(values.toString()));
  }

  private String filter() {
    return where == null ? "" : SqlFile.clean(where);
  }

  private static String digest(String text) {
    try {
      return HexFormat.of()
          .formatHex(
              MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8)));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
