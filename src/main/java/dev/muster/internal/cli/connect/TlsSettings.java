package dev.muster.internal.cli.connect;

import dev.muster.internal.text.Texts;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** Makes the driver check what libpq would check, with the certificates that libpq would use. */
final class TlsSettings {
  /** From the weakest to the strongest. */
  private static final List<String> MODES =
      List.of("disable", "allow", "prefer", "require", "verify-ca", "verify-full");

  /** Where Debian, Red Hat, and Alpine and macOS keep the authorities that OpenSSL trusts. */
  private static final List<String> SYSTEM_BUNDLES =
      List.of(
          "/etc/ssl/certs/ca-certificates.crt",
          "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/ssl/cert.pem");

  private final Map<String, String> settings;
  private final Map<String, String> environment;

  private TlsSettings(Map<String, String> settings, Map<String, String> environment) {
    this.settings = settings;
    this.environment = environment;
  }

  /**
   * Rewrites the settings in place.
   *
   * @param url those of them that the URL gave
   */
  static void resolve(
      Map<String, String> settings, Map<String, String> url, Map<String, String> environment) {
    TlsSettings tls = new TlsSettings(settings, environment);
    // The driver's ssl=true, which a weaker mode from outside the URL must not undo.
    if (Boolean.parseBoolean(url.get("ssl"))
        && !url.containsKey("sslmode")
        && !tls.isAtLeast("require")) {
      settings.put("sslmode", "verify-full");
    }
    tls.clientCertificate();
    tls.rootCertificate();
    tls.revocationLists();
    if (!tls.isAtLeast("require")
        && Stream.of("sslnegotiation", "sslNegotiation")
            .anyMatch(name -> "direct".equals(settings.get(name)))) {
      throw tls.tooWeak("sslnegotiation=direct", "require");
    }
  }

  private void clientCertificate() {
    String mode = Optional.ofNullable(settings.remove("sslcertmode")).orElse("allow");
    switch (mode) {
      case "disable" -> settings.putAll(Map.of("sslcert", "", "sslkey", ""));
      case "allow" -> {
        ownFile("postgresql.crt").ifPresent(file -> settings.putIfAbsent("sslcert", file));
        ownFile("postgresql.pk8")
            .or(() -> ownFile("postgresql.key"))
            .ifPresent(file -> settings.putIfAbsent("sslkey", file));
      }
      default -> throw DriverSettings.notAmong("sslcertmode", mode, List.of("allow", "disable"));
    }
  }

  private void rootCertificate() {
    ownFile("root.crt").ifPresent(file -> settings.putIfAbsent("sslrootcert", file));
    String root = settings.get("sslrootcert");
    if ("system".equals(root)) {
      settings.putIfAbsent("sslmode", "verify-full");
      if (!isAtLeast("verify-full")) {
        throw tooWeak("sslrootcert=system", "verify-full");
      }
      trustTheSystem();
    } else if (root != null && mode().equals("require") && Files.exists(Path.of(root))) {
      settings.put("sslmode", "verify-ca");
    }
  }

  private void trustTheSystem() {
    Optional<String> bundle =
        Optional.ofNullable(environment.get("SSL_CERT_FILE"))
            .or(() -> SYSTEM_BUNDLES.stream().filter(f -> Files.exists(Path.of(f))).findFirst());
    if (bundle.isPresent()) {
      settings.put("sslrootcert", bundle.get());
    } else if (settings.getOrDefault("sslcert", "").isEmpty()) {
      settings.remove("sslrootcert");
      settings.put("sslfactory", DefaultJavaSSLFactory.class.getName());
    } else {
      throw new IllegalArgumentException(
          "sslrootcert=system goes with a client certificate only if the system's authorities are in a file; name it in SSL_CERT_FILE");
    }
  }

  /** As in libpq, they count only where the server's certificate is checked. */
  private void revocationLists() {
    for (String keyword : List.of("sslcrl", "sslcrldir")) {
      if (settings.remove(keyword) != null && isAtLeast("verify-ca")) {
        throw DriverSettings.unsupported(keyword);
      }
    }
    Optional<String> list = ownFile("root.crl");
    if (list.isPresent() && isAtLeast("verify-ca")) {
      throw new IllegalArgumentException(
          list.get()
              + " is the default sslcrl, and Java's driver cannot check it; move it away to connect without");
    }
  }

  private String mode() {
    String mode = settings.getOrDefault("sslmode", "prefer");
    return MODES.stream()
        .filter(mode::equalsIgnoreCase)
        .findFirst()
        .orElseThrow(() -> DriverSettings.notAmong("sslmode", mode, MODES));
  }

  private boolean isAtLeast(String mode) {
    return MODES.indexOf(mode()) >= MODES.indexOf(mode);
  }

  private IllegalArgumentException tooWeak(String setting, String needed) {
    return new IllegalArgumentException(
        "%s is %s, which is too weak for %s; use %s"
            .formatted(LibpqSettings.name("sslmode"), Texts.quote(mode()), setting, needed));
  }

  private Optional<String> ownFile(String name) {
    return Optional.of(LibpqSettings.userFile(environment, ".postgresql/" + name, name))
        .filter(Files::exists)
        .map(Path::toString);
  }
}
