package dev.muster.internal.cli.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.text.Wording;
import java.util.List;

/** What one check found. All but an {@code OK} come with a fix, and perhaps commands to copy. */
public record Finding(
    String check, Level level, String message, String fix, List<String> commands) {
  /** A problem stops work; a warning slows it, or will. */
  public enum Level {
    OK,
    WARNING,
    PROBLEM
  }

  static Finding ok(String check, String message) {
    return new Finding(check, Level.OK, message, "", List.of());
  }

  static Finding warning(String check, String message, String fix, String... commands) {
    return new Finding(check, Level.WARNING, message, fix, List.of(commands));
  }

  static Finding problem(String check, String message, String fix, String... commands) {
    return new Finding(check, Level.PROBLEM, message, fix, List.of(commands));
  }

  /** The findings of a check, or if there are none, one that says that all is well. */
  static List<Finding> orOk(List<Finding> findings, String check, String message) {
    return findings.isEmpty() ? List.of(ok(check, message)) : findings;
  }

  public JsonNode json() {
    return JsonShapes.object()
        .put("check", check)
        .put("level", Wording.word(level))
        .put("message", message)
        .put("fix", fix.isEmpty() ? null : fix)
        .set("commands", JsonShapes.strings(commands));
  }
}
