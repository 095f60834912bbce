package dev.muster.internal.cron;

/**
 * A refusal whose advice names Java methods, with other advice for those who only typed the text.
 */
public final class Misreading extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  private final String forUsers;

  Misreading(String problem, String javaAdvice, String plainAdvice) {
    super(problem + " " + javaAdvice);
    this.forUsers = problem + " " + plainAdvice;
  }

  /** The same refusal, after some words that say what was refused. */
  Misreading(String subject, IllegalArgumentException cause) {
    super(subject + cause.getMessage(), cause);
    this.forUsers = subject + forUsers(cause);
  }

  /** The message without any name from Java. */
  public static String forUsers(IllegalArgumentException refusal) {
    return refusal instanceof Misreading misreading
        ? misreading.forUsers
        : String.valueOf(refusal.getMessage());
  }
}
