package dev.muster.internal.cli.output;

import dev.muster.admin.RunInfo;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;

/** Text that is safe to print, and how it stands out where the terminal has colour. */
public record Span(String text, Tone tone) {
  /** A style, with its ANSI code. */
  public enum Tone {
    PLAIN("0"),
    HEADING("1"),
    QUIET("2"),
    BAD("31"),
    GOOD("32"),
    WARNING("33"),
    ACTIVE("36");

    final String code;

    Tone(String code) {
      this.code = code;
    }
  }

  public Span {
    text = Texts.oneLine(text);
  }

  /** The value itself if it is a span, or else its text in no style. */
  static Span of(Object value) {
    return value instanceof Span span ? span : new Span(value.toString(), Tone.PLAIN);
  }

  public static Span heading(String text) {
    return new Span(text, Tone.HEADING);
  }

  public static Span state(RunInfo run) {
    return state(run.stopping() ? "stopping" : run.paused() ? "paused" : Wording.word(run.state()));
  }

  /** A state's name, in its colour. */
  public static Span state(String word) {
    return new Span(
        word,
        switch (word) {
          case "succeeded", "ok" -> Tone.GOOD;
          case "failed", "dead", "lost", "problem", "no node" -> Tone.BAD;
          case "running", "planning", "working" -> Tone.ACTIVE;
          case "paused", "stopping", "draining", "cancelled", "warning", "blocked", "unknown" ->
              Tone.WARNING;
          case "skipped", "idle" -> Tone.QUIET;
          default -> Tone.PLAIN;
        });
  }
}
