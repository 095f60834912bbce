package dev.muster.internal.cli.connect;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the host that psql would use if none is given, and has the driver reach a Unix socket. */
final class UnixSocket {
  /** Where Debian's and Red Hat's builds put the socket, and where the others do. */
  private static final List<String> DIRECTORIES = List.of("/var/run/postgresql", "/tmp");

  private static final String FACTORY = "org.newsclub.net.unix.AFUNIXSocketFactory$FactoryArg";

  private UnixSocket() {}

  /** Returns the socket, if one is meant. The host is then its name in the password file. */
  static Optional<Path> resolve(Map<String, String> settings) {
    String host = settings.getOrDefault("host", "");
    String port = settings.getOrDefault("port", "");
    if (settings.containsKey("hostaddr")
        || host.contains(",")
        || !(host.isEmpty() || host.startsWith("/"))) {
      return Optional.empty();
    }
    String file = ".s.PGSQL." + DatabaseUrl.checkedPort(port);
    Optional<Path> socket =
        host.isEmpty()
            ? DIRECTORIES.stream()
                .map(directory -> Path.of(directory, file))
                .filter(Files::exists)
                .findFirst()
            : Optional.of(Path.of(host, file));
    if (host.isEmpty() || DIRECTORIES.contains(host)) {
      settings.put("host", "localhost");
    }
    if (socket.isPresent()) {
      for (String keyword : List.of("requirepeer", "socketFactory")) {
        if (settings.containsKey(keyword)) {
          throw DriverSettings.unsupported(keyword);
        }
      }
      // As in libpq, these bear only on TCP.
      settings.keySet().removeIf(keyword -> keyword.matches("ssl.*|keepalives.*|gssencmode"));
      settings.putAll(
          Map.of(
              "sslmode",
              "disable",
              "gssencmode",
              "disable",
              "socketFactory",
              FACTORY,
              "socketFactoryArg",
              socket.get().toString()));
    }
    return socket;
  }
}
