package dev.muster.internal.store.task;

import dev.muster.queue.QueuedTask;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import org.jspecify.annotations.Nullable;

/**
 * How a queue and its groups are named in the tasks' table. {@code muster_enqueue} does the same.
 */
public final class QueueIds {
  /** Runs from here up are queues'. They stay below 2^53, so JSON readers keep them exact. */
  public static final long FIRST_RUN = 1L << 52;

  /** A key's tasks wait for each other as a group does, so each key without a group has its own. */
  private static final String OF_A_KEY = "\u0001";

  private QueueIds() {}

  public static long run(String scheduler, String queue) {
    try {
      byte[] hash =
          MessageDigest.getInstance("SHA-256")
              .digest((scheduler + '\n' + queue).getBytes(StandardCharsets.UTF_8));
      return FIRST_RUN + (ByteBuffer.wrap(hash).getLong() >>> 12);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  public static boolean isQueue(long run) {
    return run >= FIRST_RUN;
  }

  public static @Nullable String group(QueuedTask task) {
    return task.group().or(() -> task.key().map(key -> OF_A_KEY + key)).orElse(null);
  }

  public static boolean isNamedGroup(String group) {
    return !group.startsWith(OF_A_KEY);
  }
}
