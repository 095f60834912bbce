package dev.muster.dashboard;

import java.util.HashMap;
import java.util.Map;

/** An answer. Every one carries the security headers. */
record Response(int status, String type, String body, Map<String, String> headers) {
  private static final String POLICY =
      "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

  static Response of(int status, String type, String body) {
    return new Response(status, type, body, Map.of());
  }

  static Response redirect(String location) {
    return new Response(303, "text/plain", "", Map.of("Location", location));
  }

  Map<String, String> allHeaders() {
    Map<String, String> all = new HashMap<>(headers);
    all.put("Content-Type", type + "; charset=utf-8");
    all.put("Content-Security-Policy", POLICY);
    all.put("X-Content-Type-Options", "nosniff");
    all.put("Referrer-Policy", "same-origin");
    all.put("Cache-Control", "no-store");
    return all;
  }
}
