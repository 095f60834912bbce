package dev.muster.internal.cli.command;

import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TypedValues;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A command that connects to a database. */
abstract class DatabaseCommand extends BaseCommand {
  @Option(
      names = "--url",
      paramLabel = "URL",
      order = 800,
      description = "A postgres:// or JDBC URL. Default: MUSTER_JDBC_URL, then the PG* variables.")
  @Nullable String url;

  @Option(
      names = "--schema",
      paramLabel = "NAME",
      order = 801,
      description = "The schema of Muster's tables. Default: MUSTER_SCHEMA, or muster.")
  @Nullable String schema;

  static Optional<String> variable(String name) {
    return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isBlank());
  }

  final DatabaseUrl database() {
    return url != null
        ? DatabaseUrl.of("--url", url, System.getenv())
        : DatabaseUrl.of(
            "MUSTER_JDBC_URL", variable("MUSTER_JDBC_URL").orElse(null), System.getenv());
  }

  final String schema() {
    return TypedValues.bare(schema != null ? schema : variable("MUSTER_SCHEMA").orElse("muster"));
  }

  final Session connect() {
    return Session.open(database(), schema(), Session.SMALL_POOL);
  }
}
