package dev.muster.internal.cli.command;

import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TypedValues;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;

/** A command that connects to a database. */
public abstract class DatabaseCommand extends BaseCommand {
  private static final String DB_PORT = "--db-port";

  @Option(
      names = "--url",
      paramLabel = "URL",
      order = 800,
      description = "A postgres:// or JDBC URL. Default: MUSTER_JDBC_URL, then the PG* variables.")
  @Nullable String url;

  @Option(
      names = {"-d", "--dbname"},
      paramLabel = "NAME",
      order = 800,
      description = "The database. This and the next three win over the URL.")
  @Nullable String dbname;

  @Option(
      names = {"-U", "--username"},
      paramLabel = "NAME",
      order = 800,
      description = "The role.")
  @Nullable String username;

  @Option(
      names = "--host",
      paramLabel = "HOST",
      order = 800,
      description = "The server, or the directory of its socket. Default: this machine's.")
  @Nullable String host;

  @Option(
      names = DB_PORT,
      paramLabel = "N",
      order = 800,
      description = "The server's port. Default: 5432.")
  @Nullable String dbPort;

  @Option(
      names = "--schema",
      paramLabel = "NAME",
      order = 801,
      description = "The schema of Muster's tables. Default: MUSTER_SCHEMA, or muster.")
  @Nullable String schema;

  static Optional<String> variable(String name) {
    return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isBlank());
  }

  /** Lets {@code --port} name the database's port in each command that has no port of its own. */
  public static void addPortOption(CommandLine line) {
    CommandSpec command = line.getCommandSpec();
    OptionSpec port = command.findOption(DB_PORT);
    if (port != null && command.findOption("--port") == null) {
      command.remove(port).addOption(port.toBuilder().names("--port", DB_PORT).build());
    }
    line.getSubcommands().values().forEach(DatabaseCommand::addPortOption);
  }

  final DatabaseUrl database() {
    return database(null);
  }

  /** That database on the same server, or with null the one that was given. */
  final DatabaseUrl database(@Nullable String other) {
    // To psql, -d may be all of a URL.
    boolean whole = dbname != null && (DatabaseUrl.looksLikeOne(dbname) || dbname.contains("="));
    if (whole && url != null) {
      throw new IllegalArgumentException("-d and --url each give a URL; keep one");
    }
    Map<String, String> options = new HashMap<>();
    Optional.ofNullable(other)
        .or(() -> Optional.ofNullable(whole ? null : dbname))
        .ifPresent(name -> options.put("dbname", name));
    Optional.ofNullable(username).ifPresent(name -> options.put("user", name));
    Optional.ofNullable(host).ifPresent(name -> options.put("host", TypedValues.bare(name)));
    Optional.ofNullable(dbPort).ifPresent(number -> options.put("port", TypedValues.bare(number)));
    if (options.containsValue("")) {
      // An unset shell variable would otherwise mean the default database.
      throw new IllegalArgumentException(
          "-d, -U, --host or --port is empty; give it a value, or leave it out");
    }
    String source = whole ? "-d" : url != null ? "--url" : "MUSTER_JDBC_URL";
    String text = whole ? dbname : url != null ? url : variable(source).orElse(null);
    return DatabaseUrl.of(source, text, options, System.getenv());
  }

  final String schema() {
    return TypedValues.bare(schema != null ? schema : variable("MUSTER_SCHEMA").orElse("muster"));
  }

  final Session connect() {
    return Session.open(database(), schema(), Session.SMALL_POOL);
  }
}
