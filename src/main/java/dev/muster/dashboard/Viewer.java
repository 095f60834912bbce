package dev.muster.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Who is asking, as the server or the servlet found.
 *
 * @param name for the history
 * @param readOnly why they may not act; empty if they may
 * @param token what their forms must carry
 * @param hostFields what else the application wants in a form
 */
record Viewer(String name, String readOnly, String token, Map<String, String> hostFields) {
  static final String ANONYMOUS = "anonymous";

  boolean mayAct() {
    return readOnly.isEmpty();
  }

  /** The site is the browser's {@code Sec-Fetch-Site}. */
  void checkForm(@Nullable String site, Fields form) {
    boolean foreign = site != null && !site.equals("same-origin");
    if (foreign
        || !MessageDigest.isEqual(token.getBytes(UTF_8), form.text("token").getBytes(UTF_8))) {
      throw new Refusal(
          403,
          "That form has expired",
          "It came from another site, or from before a restart. Nothing was changed. Reload the page and try again.");
    }
  }
}
