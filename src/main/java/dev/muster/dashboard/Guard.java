package dev.muster.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import dev.muster.internal.text.Texts;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Decides who may ask: the host name, the password, and the token that a form must carry. */
final class Guard {
  private static final Pattern ADDRESS =
      Pattern.compile("\\d{1,3}(\\.\\d{1,3}){3}|\\[[0-9a-f:.]+]");
  private static final String BASIC = "Basic ";

  private final Set<String> hosts;
  private final byte @Nullable [] credentials;
  private final String user;
  private final String token;

  Guard(Set<String> hosts, @Nullable String credentials) {
    this.hosts = Set.copyOf(hosts);
    this.user =
        credentials == null ? Viewer.ANONYMOUS : credentials.substring(0, credentials.indexOf(':'));
    this.credentials = credentials == null ? null : digest(credentials.getBytes(UTF_8));
    // From the password if there is one, so that nodes behind a load balancer take each other's
    // forms.
    String secret = credentials == null ? UUID.randomUUID().toString() : credentials;
    this.token = HexFormat.of().formatHex(digest(("muster form token " + secret).getBytes(UTF_8)));
  }

  /** The name in a {@code Host} header, without its port. */
  static String hostName(String header) {
    return header.strip().toLowerCase(Locale.ROOT).replaceFirst("\\.?(:\\d{1,5})?$", "");
  }

  static boolean isAddress(String host) {
    return ADDRESS.matcher(host).matches();
  }

  Viewer viewer(boolean readOnly) {
    String advice = "Use the command line, or a dashboard that was started without that setting.";
    return new Viewer(user, readOnly ? advice : "", token, Map.of());
  }

  /** Stops DNS rebinding, which needs a name that another site controls; an address is safe. */
  void checkHost(Headers headers) {
    List<String> given = headers.getOrDefault("Host", List.of());
    String host = given.size() == 1 ? hostName(given.get(0)) : "";
    if (!host.equals("localhost") && !isAddress(host) && !hosts.contains(host)) {
      throw new Refusal(
          421,
          "Unknown host",
          "This dashboard does not answer to "
              + Texts.quote(host)
              + ". Add the name to its allowed hosts.");
    }
  }

  void checkPassword(Headers headers) {
    if (credentials != null && !MessageDigest.isEqual(credentials, digest(presented(headers)))) {
      throw new Refusal(401, "Sign in", "This dashboard needs its user name and password.");
    }
  }

  private static byte[] presented(Headers headers) {
    String header = headers.getFirst("Authorization");
    if (header == null || !header.regionMatches(true, 0, BASIC, 0, BASIC.length())) {
      return new byte[0];
    }
    try {
      return Base64.getDecoder().decode(header.substring(BASIC.length()).strip());
    } catch (IllegalArgumentException e) {
      return new byte[0];
    }
  }

  private static byte[] digest(byte[] bytes) {
    try {
      return MessageDigest.getInstance("SHA-256").digest(bytes);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("Every JDK has SHA-256", e);
    }
  }
}
