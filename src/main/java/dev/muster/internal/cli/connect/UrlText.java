package dev.muster.internal.cli.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Texts;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.PGProperty;

/**
 * Splits a JDBC URL, a libpq URL or a libpq keyword string into settings under the names it uses.
 * In a malformed one any part may be the password, so no message repeats any.
 */
final class UrlText {
  private static final int MAX_LENGTH = 16_384;
  private static final Pattern URL =
      Pattern.compile(
          "(?is)(?<jdbc>jdbc:)?postgres(?:ql)?(?:\\+\\w+)?://(?:(?<login>[^/?]*)@)?(?<hosts>[^/?@]*)(?:/(?<database>[^/?@]*))?(?:\\?(?<query>.*))?");
  private static final Pattern HOST = Pattern.compile("(\\[[^\\]]+\\]|[^:\\[]*)(?::(\\d{1,5}))?");
  private static final Pattern KEYWORD =
      Pattern.compile(
          "\\G(\\w+)\\s*=\\s*(?:'((?:[^'\\\\]|\\\\.)*+)'|((?:[^\\s'\\\\]|\\\\.)*+))(?:\\s+|$)");

  private static final Map<String, String> SYNONYMS =
      Map.of("PGHOST", "host", "PGPORT", "port", "PGDBNAME", "dbname");

  private UrlText() {}

  static Map<String, String> settings(String source, String text) {
    // What consoles offer to copy: psql 'postgres://…' or DATABASE_URL="postgres://…".
    String url =
        TypedValues.bare(
            TypedValues.bare(text).replaceFirst("^(?:psql\\s+|(?:export\\s+)?[A-Z_]*URL=)", ""));
    Matcher parts = URL.matcher(url);
    if (url.length() > MAX_LENGTH) {
      throw new IllegalArgumentException(source + " is longer than " + MAX_LENGTH + " characters");
    }
    Map<String, String> settings = parts.matches() ? ofUrl(source, parts) : ofKeywords(source, url);
    boolean jdbc = parts.matches() && parts.group("jdbc") != null;
    SYNONYMS.forEach(
        (synonym, keyword) -> {
          String value = settings.remove(synonym);
          if (value != null) {
            settings.put(keyword, value);
          }
        });
    String requireSsl = settings.remove("requiressl");
    if (requireSsl != null) {
      settings.putIfAbsent("sslmode", requireSsl.startsWith("1") ? "require" : "prefer");
    }
    Set<String> known = LibpqSettings.keywords();
    Arrays.stream(PGProperty.values()).map(PGProperty::getName).forEach(known::add);
    for (String name : List.copyOf(settings.keySet())) {
      if (!known.contains(name)) {
        settings.remove(name);
        unknown(source, url, name, jdbc && known.stream().noneMatch(name::equalsIgnoreCase));
      }
    }
    if (jdbc) {
      settings.values().removeIf(String::isEmpty);
    }
    return settings;
  }

  /** libpq refuses such a name. A JDBC URL is often shared with tools that add their own. */
  private static void unknown(String source, String url, String name, boolean harmless) {
    // After a password with a stray & or space, the name is the rest of that password.
    boolean secret = Pattern.compile("(?is)password\\s*=.*" + name).matcher(url).find();
    String what =
        source
            + " has an unknown setting"
            + (secret ? " after its password" : ", " + Texts.quote(name));
    if (!harmless) {
      throw new IllegalArgumentException(what + "; correct or remove it");
    }
    Terminal.note(what + ", which has no effect.");
  }

  static IllegalArgumentException malformed(String source) {
    return new IllegalArgumentException(
        source
            + " is not a PostgreSQL URL; percent-encode any / ? @ & or % in its password, and write it as postgres://USER@HOST:5432/DATABASE or jdbc:postgresql://HOST:5432/DATABASE?user=USER");
  }

  private static Map<String, String> ofUrl(String source, Matcher parts) {
    Map<String, String> settings = new LinkedHashMap<>();
    String[] login = Objects.requireNonNullElse(parts.group("login"), "").split(":", 2);
    settings.put("user", decode(source, login[0], false));
    settings.put("password", login.length > 1 ? decode(source, login[1], false) : "");
    List<String> hosts = new ArrayList<>();
    List<String> ports = new ArrayList<>();
    for (String address : parts.group("hosts").split(",", -1)) {
      Matcher host = HOST.matcher(address.strip());
      if (!host.matches()) {
        throw malformed(source);
      }
      hosts.add(decode(source, host.group(1), false));
      ports.add(Objects.requireNonNullElse(host.group(2), ""));
    }
    settings.put("host", String.join(",", hosts));
    boolean jdbc = parts.group("jdbc") != null;
    // To libpq, several hosts without ports are a list of default ports, which PGPORT does not
    // fill.
    settings.put(
        "port", jdbc && ports.stream().allMatch(String::isEmpty) ? "" : String.join(",", ports));
    // The driver reads + as a space, and libpq does not.
    settings.put(
        "dbname", decode(source, Objects.requireNonNullElse(parts.group("database"), ""), jdbc));
    settings.values().removeIf(String::isEmpty);
    for (String pair :
        Objects.requireNonNullElse(parts.group("query"), "").split("&(?:amp;)?", -1)) {
      String[] sides = pair.split("=", 2);
      if (!sides[0].matches("\\w*")) {
        throw malformed(source);
      }
      if (!sides[0].isEmpty()) {
        settings.put(
            sides[0],
            sides.length > 1 && !pair.equals("ssl=") ? decode(source, sides[1], jdbc) : "true");
      }
    }
    return settings;
  }

  private static Map<String, String> ofKeywords(String source, String text) {
    Map<String, String> settings = new LinkedHashMap<>();
    int end = 0;
    for (Matcher pair = KEYWORD.matcher(text); pair.find(); end = pair.end()) {
      String value = pair.group(2) != null ? pair.group(2) : pair.group(3);
      settings.put(pair.group(1), value.replaceAll("\\\\(.)", "$1"));
    }
    if (end == 0 || end < text.length()) {
      throw malformed(source);
    }
    return settings;
  }

  private static String decode(String source, String text, boolean plusIsSpace) {
    if (Pattern.compile("%(?!\\p{XDigit}{2})").matcher(text).find()) {
      throw malformed(source);
    }
    return URLDecoder.decode(plusIsSpace ? text : text.replace("+", "%2B"), UTF_8);
  }
}
