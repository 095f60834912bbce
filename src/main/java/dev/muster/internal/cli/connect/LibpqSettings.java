package dev.muster.internal.cli.connect;

import dev.muster.internal.cli.input.TypedValues;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** A connection's settings in libpq's order: the URL's, then its service's, then the variables. */
final class LibpqSettings {
  /** Each keyword that has a variable, through PostgreSQL 18. */
  private static final Map<String, String> VARIABLES =
      Map.ofEntries(
          Map.entry("application_name", "PGAPPNAME"),
          Map.entry("channel_binding", "PGCHANNELBINDING"),
          Map.entry("client_encoding", "PGCLIENTENCODING"),
          Map.entry("connect_timeout", "PGCONNECT_TIMEOUT"),
          Map.entry("dbname", "PGDATABASE"),
          Map.entry("gssdelegation", "PGGSSDELEGATION"),
          Map.entry("gssencmode", "PGGSSENCMODE"),
          Map.entry("gsslib", "PGGSSLIB"),
          Map.entry("host", "PGHOST"),
          Map.entry("hostaddr", "PGHOSTADDR"),
          Map.entry("krbsrvname", "PGKRBSRVNAME"),
          Map.entry("load_balance_hosts", "PGLOADBALANCEHOSTS"),
          Map.entry("max_protocol_version", "PGMAXPROTOCOLVERSION"),
          Map.entry("min_protocol_version", "PGMINPROTOCOLVERSION"),
          Map.entry("options", "PGOPTIONS"),
          Map.entry("passfile", "PGPASSFILE"),
          Map.entry("password", "PGPASSWORD"),
          Map.entry("port", "PGPORT"),
          Map.entry("require_auth", "PGREQUIREAUTH"),
          Map.entry("requirepeer", "PGREQUIREPEER"),
          Map.entry("service", "PGSERVICE"),
          Map.entry("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
          Map.entry("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
          Map.entry("sslcert", "PGSSLCERT"),
          Map.entry("sslcertmode", "PGSSLCERTMODE"),
          Map.entry("sslcompression", "PGSSLCOMPRESSION"),
          Map.entry("sslcrl", "PGSSLCRL"),
          Map.entry("sslcrldir", "PGSSLCRLDIR"),
          Map.entry("sslkey", "PGSSLKEY"),
          Map.entry("sslmode", "PGSSLMODE"),
          Map.entry("sslnegotiation", "PGSSLNEGOTIATION"),
          Map.entry("sslrootcert", "PGSSLROOTCERT"),
          Map.entry("sslsni", "PGSSLSNI"),
          Map.entry("target_session_attrs", "PGTARGETSESSIONATTRS"),
          Map.entry("user", "PGUSER"));

  private static final Set<String> WITHOUT_VARIABLE =
      Set.of(
          "fallback_application_name",
          "keepalives",
          "keepalives_count",
          "keepalives_idle",
          "keepalives_interval",
          "oauth_client_id",
          "oauth_client_secret",
          "oauth_issuer",
          "oauth_scope",
          "replication",
          "scram_client_key",
          "scram_server_key",
          "sslkeylogfile",
          "sslpassword",
          "tcp_user_timeout");

  private LibpqSettings() {}

  static Set<String> keywords() {
    Set<String> all = new HashSet<>(VARIABLES.keySet());
    all.addAll(WITHOUT_VARIABLE);
    return all;
  }

  /** An empty value hides the later sources' and then stands for the default. */
  static Map<String, String> merge(Map<String, String> url, Map<String, String> environment) {
    Map<String, String> variables = new HashMap<>();
    VARIABLES.forEach(
        (keyword, variable) -> {
          String value = environment.getOrDefault(variable, "");
          if (!value.isBlank()) {
            variables.put(keyword, keyword.equals("password") ? value : TypedValues.bare(value));
          }
        });
    if (environment.getOrDefault("PGREQUIRESSL", "").startsWith("1")) {
      variables.putIfAbsent("sslmode", "require");
    }
    Map<String, String> settings = new HashMap<>(url);
    String service = url.getOrDefault("service", variables.getOrDefault("service", ""));
    if (!service.isEmpty()) {
      ServiceFile.read(service, environment).forEach(settings::putIfAbsent);
    }
    variables.forEach(settings::putIfAbsent);
    settings.remove("service");
    settings.values().removeIf(String::isEmpty);
    return settings;
  }

  /** The keyword for a message, with the variable that it may have come from. */
  static String name(String keyword) {
    return VARIABLES.containsKey(keyword) ? keyword + " (" + VARIABLES.get(keyword) + ")" : keyword;
  }

  /** Where libpq looks for one of a user's files, which has another name on Windows. */
  static Path userFile(Map<String, String> environment, String name, String onWindows) {
    return System.getProperty("os.name").startsWith("Windows")
        ? Path.of(environment.getOrDefault("APPDATA", ""), "postgresql", onWindows)
        : Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")), name);
  }
}
