package dev.muster.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.internal.text.Wording;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;

/** Relative links between pages. */
final class Links {
  private Links() {}

  /** A route with names and values in turn. Empty values are left out. */
  static String to(String route, Object... query) {
    List<String> pairs = new ArrayList<>();
    for (int i = 0; i < query.length; i += 2) {
      String value =
          query[i + 1] instanceof Enum<?> choice ? Wording.word(choice) : query[i + 1].toString();
      if (!value.isEmpty()) {
        pairs.add(query[i] + "=" + URLEncoder.encode(value, UTF_8));
      }
    }
    return pairs.isEmpty() ? route : route + "?" + String.join("&", pairs);
  }

  /** A link among the actions. */
  static Model button(String label, String href) {
    return new Model()
        .with("label", label)
        .with("asks", true)
        .with("style", "plain")
        .with("href", href);
  }

  static String job(String name) {
    return to("job", "name", name);
  }

  static String run(long id) {
    return to("run", "id", id);
  }

  static String task(long runId, long taskId) {
    return to("task", "run", runId, "id", taskId);
  }
}
