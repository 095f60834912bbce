package dev.muster.dashboard;

import dev.muster.admin.RunInfo;
import dev.muster.internal.text.Wording;
import java.util.Locale;

/** The forms that only the dashboard has. The rest are in {@code Wording}. */
final class Formats {
  private Formats() {}

  static String rate(double perSecond) {
    return perSecond >= 10
        ? Wording.number(Math.round(perSecond))
        : String.format(Locale.ROOT, "%.2f", perSecond);
  }

  /** A length for SVG. */
  static String percent(double fraction) {
    return Math.round(Math.max(0, Math.min(1, fraction)) * 10_000) / 100.0 + "%";
  }

  static String label(RunInfo run) {
    if (run.isQueue()) {
      return "queue";
    }
    return run.number() == 0 ? "id " + run.id() : "#" + run.number();
  }

  static String state(RunInfo run) {
    if (run.stopping()) {
      return "stopping";
    }
    return run.paused() ? "paused" : Wording.word(run.state());
  }
}
