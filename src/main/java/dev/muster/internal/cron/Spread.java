package dev.muster.internal.cron;

import java.nio.charset.StandardCharsets;
import java.util.UUID;

/** Picks a number by a name. Stored firings rest on it, so it may never change. */
final class Spread {
  private Spread() {}

  /** From 0 to below the bound. Each purpose gives a name an unrelated number. */
  static int of(String name, String purpose, int bound) {
    UUID digest = UUID.nameUUIDFromBytes((purpose + '\0' + name).getBytes(StandardCharsets.UTF_8));
    return Math.floorMod(digest.getLeastSignificantBits(), bound);
  }
}
