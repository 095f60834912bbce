package dev.muster.internal.sql;

import java.nio.charset.StandardCharsets;
import java.util.UUID;

/** A scheduler's notification channel. A notification is only a hint: polling alone is correct. */
public record Channel(String name) {
  /** There may be tasks to claim, or a run's state has changed. */
  public static final String WORK = "work";

  /** The leader may have something to do. */
  public static final String DUTY = "duty";

  /** The leader has resigned, or a member was asked to drain. */
  public static final String MEMBERS = "members";

  public static final String SEND_WORK = "SELECT pg_notify(:channel, 'work')";
  public static final String SEND_DUTY = "SELECT pg_notify(:channel, 'duty')";
  public static final String SEND_MEMBERS = "SELECT pg_notify(:channel, 'members')";

  public static Channel of(String schema, String scheduler) {
    UUID digest =
        UUID.nameUUIDFromBytes((schema + '\0' + scheduler).getBytes(StandardCharsets.UTF_8));
    return new Channel("muster_" + digest.toString().replace("-", ""));
  }
}
