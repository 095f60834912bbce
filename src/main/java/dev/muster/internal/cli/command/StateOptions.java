package dev.muster.internal.cli.command;

import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.job.Databases;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where a command keeps its record and its progress. */
final class StateOptions {
  @Option(
      names = "--state-url",
      paramLabel = "URL",
      order = 810,
      description =
          "Keep Muster's schema in this database. The swept one gets only a small progress table. Default: MUSTER_STATE_URL.")
  @Nullable String stateUrl;

  @Option(
      names = "--progress-schema",
      paramLabel = "NAME",
      order = 811,
      description = "The schema for that table. Default: public.")
  @Nullable String progressSchema;

  @Option(
      names = "--at-least-once",
      order = 812,
      description = "Do without that table. A crash may then repeat a batch.")
  boolean atLeastOnce;

  /** The database of Muster's schema, if that is not the one that the command was given. */
  Optional<DatabaseUrl> database(boolean fleet) {
    String source = stateUrl == null ? "MUSTER_STATE_URL" : "--state-url";
    Optional<DatabaseUrl> state =
        Optional.ofNullable(stateUrl)
            .or(() -> DatabaseCommand.variable("MUSTER_STATE_URL"))
            .map(text -> DatabaseUrl.of(source, text, System.getenv()));
    if ((atLeastOnce || progressSchema != null)
        && ((state.isEmpty() && !fleet) || (atLeastOnce && progressSchema != null))) {
      throw new IllegalArgumentException(
          "--progress-schema and --at-least-once go with --state-url or --databases, and not with each other");
    }
    return state;
  }

  /** The schema of the progress table, if work outside Muster's database needs one. */
  Optional<String> tableSchema(boolean elsewhere) {
    return elsewhere && !atLeastOnce
        ? Optional.of(Objects.requireNonNullElse(progressSchema, "public"))
        : Optional.empty();
  }

  Databases fenced(Databases plain, boolean elsewhere) {
    return atLeastOnce
        ? plain.withAtLeastOnce()
        : tableSchema(elsewhere).map(plain::withProgressTable).orElse(plain);
  }

  /**
   * Checkpoints live in one of three places, and a sweep that looked in another would start over.
   */
  void identify(Map<String, String> identity) {
    identity.put("--at-least-once", atLeastOnce ? "on" : "");
    identity.put(
        "--progress-schema",
        progressSchema == null || progressSchema.equals("public") ? "" : progressSchema);
  }
}
