package dev.muster.internal.cli.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.internal.text.Texts;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds a service in libpq's service files. A line may hold a password, so none is repeated. */
final class ServiceFile {
  private static final int MAX_BYTES = 4 << 20;

  /** Where the usual builds of libpq look, without {@code PGSYSCONFDIR}. */
  private static final List<String> SYSTEM_DIRECTORIES =
      List.of("/etc/postgresql-common", "/etc/sysconfig/pgsql", "/usr/local/pgsql/etc");

  private ServiceFile() {}

  /** The service's settings, all from the first file that has it. */
  static Map<String, String> read(String service, Map<String, String> environment) {
    String named = environment.getOrDefault("PGSERVICEFILE", "");
    String directory = environment.getOrDefault("PGSYSCONFDIR", "");
    List<Path> files = new ArrayList<>();
    files.add(
        named.isEmpty()
            ? LibpqSettings.userFile(environment, ".pg_service.conf", ".pg_service.conf")
            : Path.of(named));
    if (!named.isEmpty() && !Files.exists(files.get(0))) {
      throw new IllegalArgumentException(
          "PGSERVICEFILE is " + Texts.quote(named) + ", which does not exist; correct or unset it");
    }
    (directory.isEmpty() ? SYSTEM_DIRECTORIES : List.of(directory))
        .forEach(each -> files.add(Path.of(each, "pg_service.conf")));
    return files.stream()
        .filter(Files::exists)
        .flatMap(file -> section(file, service).stream())
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "service %s is not in %s or the system's pg_service.conf; correct its name, or set PGSERVICEFILE"
                        .formatted(Texts.quote(service), files.get(0))));
  }

  /** The lines of one of libpq's files. */
  static List<String> lines(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      String text = new String(in.readNBytes(MAX_BYTES), UTF_8);
      if (in.read() >= 0) {
        throw new IllegalArgumentException(
            file + " is over 4 MiB; check that it is the right file");
      }
      return text.replaceFirst("^\uFEFF", "").lines().toList();
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "cannot read " + file + "; check that it is a file which this user may read", e);
    }
  }

  private static Optional<Map<String, String>> section(Path file, String service) {
    List<String> lines = lines(file).stream().map(String::strip).toList();
    int at = 0;
    while (at < lines.size() && !lines.get(at).startsWith("[" + service + "]")) {
      at++;
    }
    if (at == lines.size()) {
      return Optional.empty();
    }
    Set<String> keywords = LibpqSettings.keywords();
    Map<String, String> settings = new HashMap<>();
    for (at++; at < lines.size() && !lines.get(at).startsWith("["); at++) {
      String line = lines.get(at);
      if (line.isEmpty() || line.startsWith("#")) {
        continue;
      }
      String[] sides = line.split("=", 2);
      if (sides.length < 2 || sides[0].equals("service") || !keywords.contains(sides[0])) {
        throw new IllegalArgumentException(
            "line %s of %s %s"
                .formatted(
                    at + 1,
                    file,
                    line.startsWith("ldap") || sides[0].equals("service")
                        ? "refers to LDAP or to another service, which is not supported; put the settings there"
                        : "is not a setting; write a libpq keyword, = and a value, with no space between"));
      }
      settings.putIfAbsent(sides[0], sides[1]);
    }
    return Optional.of(settings);
  }
}
