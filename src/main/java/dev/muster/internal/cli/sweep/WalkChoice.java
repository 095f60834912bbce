package dev.muster.internal.cli.sweep;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.sweep.Sweep;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say in which order a sweep takes its rows, and how often. */
public final class WalkChoice {
  private static final int USUAL_PASSES = 20;

  @Option(
      names = "--by",
      paramLabel = "COLUMNS",
      description = "Walk the index that starts with these, and only what --where selects of it.")
  List<String> by = new ArrayList<>();

  @Option(names = "--descending", description = "Walk from the greatest value to the least.")
  boolean descending;

  @Option(
      names = "--by-position",
      description = "Walk tables that have no such index page by page, until done.")
  boolean byPosition;

  @Option(names = "--until-done", description = "Pass again until no row meets --where.")
  boolean untilDone;

  @Option(
      names = "--max-passes",
      paramLabel = "N",
      description = "Fail if that takes more passes. Default: 20.")
  @Nullable Integer maxPasses;

  public boolean repeats() {
    return untilDone || byPosition;
  }

  public Sweep apply(Sweep sweep) {
    if (!by.isEmpty()) {
      sweep.by(TableChoice.columns(by));
    }
    if (descending) {
      sweep.descending();
    }
    if (byPosition) {
      sweep.byPosition();
    }
    if (repeats()) {
      sweep.untilDone(
          Checks.between(
              "--max-passes", Objects.requireNonNullElse(maxPasses, USUAL_PASSES), 1, 100_000));
    } else if (maxPasses != null) {
      throw new IllegalArgumentException(
          "--max-passes goes with --until-done or --by-position; add one");
    }
    return sweep;
  }

  /** Why those tables cannot be walked. */
  public String refusal(List<String> tables) {
    return by.isEmpty()
        ? "no key to sweep by in %s; add a primary key or a unique index on NOT NULL columns, or use --by, --by-position, --exclude or --skip-keyless"
            .formatted(Wording.names(tables))
        : "no index that starts with %s in %s; check the names and their order, create a B-tree that is not partial, or use --by-position, --exclude or --skip-keyless"
            .formatted(Texts.quote(String.join(",", by)), Wording.names(tables));
  }

  public void identify(Map<String, String> identity) {
    identity.put("--by", String.join(",", TableChoice.columns(by)));
    identity.put("--descending", descending ? "on" : "");
    identity.put("--by-position", byPosition ? "on" : "");
    identity.put("--until-done", repeats() ? "on" : "");
  }
}
