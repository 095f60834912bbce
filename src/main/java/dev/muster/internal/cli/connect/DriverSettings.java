package dev.muster.internal.cli.connect;

import static java.util.stream.Collectors.joining;

import dev.muster.internal.pool.KeepAliveSockets;
import dev.muster.internal.text.Texts;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.postgresql.PGProperty;

/** Puts libpq's settings in the driver's words, and refuses those that it cannot carry out. */
final class DriverSettings {
  /** The driver's names for libpq's keywords, where they differ. */
  private static final Map<String, String> NAMES =
      Map.of(
          "application_name", "ApplicationName",
          "channel_binding", "channelBinding",
          "connect_timeout", "connectTimeout",
          "gssencmode", "gssEncMode",
          "keepalives", "tcpKeepAlive",
          "krbsrvname", "kerberosServerName",
          "load_balance_hosts", "loadBalanceHosts",
          "require_auth", "requireAuth",
          "sslnegotiation", "sslNegotiation",
          "target_session_attrs", "targetServerType");

  /** The keywords that take one of a few values, each with the driver's word for it. */
  private static final Map<String, Map<String, String>> CHOICES =
      Map.of(
          "keepalives", Map.of("0", "false", "1", "true"),
          "load_balance_hosts", Map.of("disable", "false", "random", "true"),
          "sslnegotiation", Map.of("postgres", "postgres", "direct", "direct"),
          "target_session_attrs",
              Map.of(
                  "any", "any",
                  "primary", "primary",
                  "read-write", "primary",
                  "standby", "secondary",
                  "read-only", "secondary",
                  "prefer-standby", "preferSecondary"));

  /** Keywords that the driver lacks, with the values that ask for no more than it does anyway. */
  private static final Map<String, List<String>> ALREADY_MET =
      Map.of(
          "client_encoding", List.of("UTF8", "UTF-8", "UNICODE", "auto"),
          "gssdelegation", List.of("0"),
          "max_protocol_version", List.of("3.0", "3.2", "latest"),
          "min_protocol_version", List.of("3.0"),
          "replication", List.of("0", "false", "off", "no"),
          "ssl_max_protocol_version", List.of("TLSv1.3"),
          "ssl_min_protocol_version", List.of("TLSv1", "TLSv1.1", "TLSv1.2"),
          "sslcompression", List.of("0"),
          "sslsni", List.of("1"),
          "tcp_user_timeout", List.of("0"));

  private DriverSettings() {}

  /** Translates what is left once the address, the login and the certificates are dealt with. */
  static Map<String, String> of(Map<String, String> given) {
    Map<String, String> rest = new HashMap<>(given);
    Map<String, String> driver = new HashMap<>();
    // As in libpq, it bears only on a Unix socket.
    rest.remove("requirepeer");
    String fallbackName = rest.remove("fallback_application_name");
    keepAliveTimings(rest, driver);
    rest.forEach(
        (keyword, value) -> {
          String name = NAMES.getOrDefault(keyword, keyword);
          if (ALREADY_MET.containsKey(keyword)) {
            requireMet(keyword, value);
          } else if (PGProperty.forName(name) == null) {
            throw unsupported(keyword);
          } else if (name.equals(keyword) || !rest.containsKey(name)) {
            // Only the URL can have the driver's own name, so that one comes first.
            driver.put(name, translate(keyword, value));
          }
        });
    if (fallbackName != null) {
      driver.putIfAbsent("ApplicationName", fallbackName);
    }
    return driver;
  }

  /** Its value is left out, as some are secrets. */
  static IllegalArgumentException unsupported(String keyword) {
    return new IllegalArgumentException(
        LibpqSettings.name(keyword)
            + " is set, and Java's driver cannot honour it; remove it from the URL, the service or the environment");
  }

  static IllegalArgumentException notAmong(String keyword, String value, List<String> allowed) {
    return new IllegalArgumentException(
        "%s is %s, which Java's driver cannot honour; remove it, or use %s"
            .formatted(
                LibpqSettings.name(keyword), Texts.quote(value), String.join(" or ", allowed)));
  }

  private static void requireMet(String keyword, String value) {
    List<String> allowed = Objects.requireNonNull(ALREADY_MET.get(keyword));
    if (allowed.stream().noneMatch(value::equalsIgnoreCase)) {
      throw notAmong(keyword, value, allowed);
    }
  }

  private static String translate(String keyword, String value) {
    if (keyword.equals("require_auth")) {
      return authenticationMethods(value);
    }
    if (keyword.equals("connect_timeout")) {
      return wholeNumber(keyword, value);
    }
    // The driver would read 'read-write' under its own name as a mistake.
    boolean serverType = keyword.equals("targetServerType");
    Map<String, String> choices = CHOICES.get(serverType ? "target_session_attrs" : keyword);
    if (choices == null) {
      return value;
    }
    if (!serverType && !choices.containsKey(value) && !choices.containsValue(value)) {
      throw notAmong(keyword, value, choices.keySet().stream().sorted().toList());
    }
    return choices.getOrDefault(value, value);
  }

  /** The driver has no OAuth, so a list means the same without it. */
  private static String authenticationMethods(String list) {
    String known =
        Arrays.stream(list.split(",", -1))
            .filter(method -> !method.matches("!?oauth"))
            .collect(joining(","));
    String method = "(password|md5|gss|sspi|scram-sha-256|none)";
    if (list.equals("!oauth")) {
      return "password,md5,gss,sspi,scram-sha-256,none";
    }
    if (!known.matches("(!?)" + method + "(,\\1" + method + ")*")) {
      throw notAmong(
          "require_auth",
          list,
          List.of("a list of password, md5, gss, sspi, scram-sha-256 and none", "each after a !"));
    }
    return known;
  }

  private static void keepAliveTimings(Map<String, String> rest, Map<String, String> driver) {
    String timings =
        Stream.of("keepalives_idle", "keepalives_interval", "keepalives_count")
            .map(name -> wholeNumber(name, Objects.requireNonNullElse(rest.remove(name), "0")))
            .collect(joining(","));
    if (!timings.equals("0,0,0")) {
      if (rest.containsKey("socketFactory")) {
        throw unsupported("keepalives_*, beside socketFactory,");
      }
      driver.put("socketFactory", KeepAliveSockets.class.getName());
      driver.put("socketFactoryArg", timings);
    }
  }

  private static String wholeNumber(String keyword, String value) {
    if (!value.strip().matches("-?\\d{1,9}")) {
      throw notAmong(keyword, value, List.of("a whole number"));
    }
    return value.strip();
  }
}
