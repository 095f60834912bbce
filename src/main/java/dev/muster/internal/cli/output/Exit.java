package dev.muster.internal.cli.output;

/** The exit codes. Scripts rely on them, so none may change its meaning. */
public enum Exit {
  DONE(0),
  FAILED(1),
  USAGE(2),
  REFUSED(3),
  UNREACHABLE(4),
  TIMED_OUT(5),
  FAULT(70);

  private final int code;

  Exit(int code) {
    this.code = code;
  }

  public int code() {
    return code;
  }
}
