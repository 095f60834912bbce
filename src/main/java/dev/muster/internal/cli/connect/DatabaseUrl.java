package dev.muster.internal.cli.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.internal.pool.OwnPool;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Where a database is and how to log in: a URL, with its service and the {@code PG*} variables for
 * what it omits.
 */
public final class DatabaseUrl {
  private static final Pattern START =
      Pattern.compile("(?i)[\\s'\"]*(?:jdbc:postgresql:|postgres(?:ql)?(?:\\+\\w+)?://)");
  private static final Pattern LOGIN = Pattern.compile("(?s)(://[^:/@\\s]*:).*([@…])");
  private static final Pattern PASSWORD = Pattern.compile("(?is)(password\\s*=).*");

  private final String addresses;
  private final String database;
  private final Map<String, String> properties;
  private final SessionDefaults defaults;
  private final Optional<Path> socket;

  /** The server did not answer, or refused the login. */
  public static final class Unreachable extends MusterException {
    private static final long serialVersionUID = 1L;

    Unreachable(String message, Throwable cause) {
      super(message, cause);
    }
  }

  /** One of a URL's servers. Its name is for the password file, and its address is dialled. */
  private record Server(String name, String address, String port) {}

  private DatabaseUrl(
      String addresses,
      String database,
      Map<String, String> properties,
      SessionDefaults defaults,
      Optional<Path> socket) {
    this.socket = socket;
    this.addresses = addresses;
    this.database = database;
    this.properties = properties;
    this.defaults = defaults;
  }

  /** Reads the URL that came from {@code source}, which names it in messages. */
  public static DatabaseUrl of(
      String source, @Nullable String url, Map<String, String> environment) {
    return of(source, url, Map.of(), environment);
  }

  /** With settings, under libpq's keywords, that win over the URL's. */
  public static DatabaseUrl of(
      String source,
      @Nullable String url,
      Map<String, String> options,
      Map<String, String> environment) {
    Map<String, String> given =
        new HashMap<>(url == null ? Map.of() : UrlText.settings(source, url));
    given.putAll(options);
    Map<String, String> settings = LibpqSettings.merge(given, environment);
    if (options.containsKey("host")) {
      settings.remove("hostaddr");
    }
    Optional<Path> socket = UnixSocket.resolve(settings);
    TlsSettings.resolve(settings, given, environment);
    List<Server> servers =
        socket.isEmpty()
            ? takeServers(settings)
            : List.of(
                new Server(
                    take(settings, "host", ""),
                    "localhost",
                    checkedPort(take(settings, "port", ""))));
    String user = settings.computeIfAbsent("user", name -> System.getProperty("user.name"));
    String database = take(settings, "dbname", user);
    Path ownFile = LibpqSettings.userFile(environment, ".pgpass", "pgpass.conf");
    Path passwords = Path.of(take(settings, "passfile", ownFile.toString()));
    // An empty one keeps the driver from looking in a file of its own choice.
    settings.computeIfAbsent("password", name -> password(passwords, servers, database, user));
    return new DatabaseUrl(
        servers.stream()
            .map(server -> server.address() + ":" + server.port())
            .collect(joining(",")),
        database,
        DriverSettings.of(settings),
        new SessionDefaults(settings.getOrDefault("options", ""), environment),
        socket);
  }

  public static boolean looksLikeOne(String text) {
    return START.matcher(text).lookingAt();
  }

  /** The text without anything that could be a URL's password. It errs towards hiding too much. */
  public static String withoutPasswords(String text) {
    return PASSWORD.matcher(LOGIN.matcher(text).replaceAll("$1***$2")).replaceAll("$1***");
  }

  /** The JDBC URL, which holds no setting and so no password. */
  public String jdbcUrl() {
    return "jdbc:postgresql://" + addresses + "/" + URLEncoder.encode(database, UTF_8);
  }

  public Map<String, String> properties() {
    return properties;
  }

  /** Connects, and returns a pool that grows to that size as needed. */
  HikariDataSource open(int size) {
    return OwnPool.open(jdbcUrl(), properties, defaults, size, this::unreachable);
  }

  /** Makes a new connection each time. */
  DataSource unpooled() {
    return OwnPool.unpooled(jdbcUrl(), properties, defaults);
  }

  private Unreachable unreachable(String message, Throwable cause) {
    String place =
        Matcher.quoteReplacement(
            "socket " + socket.map(Path::toString).map(Texts::quote).orElse(""));
    return new Unreachable(
        socket.isEmpty() ? message : message.replaceFirst("'localhost', port \\d+", place), cause);
  }

  /** How an open pool's dates and times differ from psql's. */
  List<String> notes() {
    return defaults.notes();
  }

  private static String take(Map<String, String> settings, String keyword, String otherwise) {
    return Objects.requireNonNullElse(settings.remove(keyword), otherwise);
  }

  private static List<Server> takeServers(Map<String, String> settings) {
    String numbers = take(settings, "hostaddr", "");
    String[] hosts = take(settings, "host", numbers).split(",", -1);
    String[] addresses = numbers.isEmpty() ? hosts : numbers.split(",", -1);
    String[] ports = take(settings, "port", "").split(",", -1);
    if (addresses.length != hosts.length || (ports.length > 1 && ports.length != hosts.length)) {
      throw new IllegalArgumentException(
          "the lists in host, hostaddr and port differ in length; give each host one, or all hosts one port");
    }
    List<Server> servers = new ArrayList<>();
    for (int i = 0; i < hosts.length; i++) {
      String address = (addresses[i].isBlank() ? hosts[i] : addresses[i]).strip();
      String name = hosts[i].isBlank() ? address : hosts[i].strip();
      if (!name.equals(address) && "verify-full".equalsIgnoreCase(settings.get("sslmode"))) {
        throw new IllegalArgumentException(
            "Java's driver cannot dial hostaddr (PGHOSTADDR) and verify another host's name; remove it, or use sslmode=verify-ca");
      }
      servers.add(
          new Server(
              name.replaceAll("[\\[\\]]", ""),
              checkedHost(address),
              checkedPort(ports[Math.min(i, ports.length - 1)].strip())));
    }
    return servers;
  }

  private static String checkedHost(String host) {
    if (host.startsWith("/") || host.startsWith("@")) {
      throw new IllegalArgumentException(
          "a Unix socket must be a directory, and the only host; give that alone, or host names");
    }
    if (host.matches("\\[?[\\p{XDigit}.]*:[\\p{XDigit}.]*:[\\p{XDigit}:.]*\\]?")) {
      return "[" + host.replaceAll("[\\[\\]]", "") + "]";
    }
    if (!host.matches("[\\w.-]+")) {
      throw new IllegalArgumentException(
          "the host is not a name or an address; check the URL, its service and PGHOST");
    }
    return host;
  }

  static String checkedPort(String port) {
    if (!port.isEmpty() && !(port.matches("[1-9]\\d{0,4}") && Integer.parseInt(port) <= 65_535)) {
      throw new IllegalArgumentException(
          "the port is not a number from 1 to 65535; check the URL, its service and PGPORT");
    }
    return port.isEmpty() ? "5432" : port;
  }

  private static String password(Path file, List<Server> servers, String database, String user) {
    List<Optional<String>> found =
        servers.stream()
            .map(server -> List.of(server.name(), server.port(), database, user))
            .map(login -> PasswordFile.find(file, login))
            .distinct()
            .toList();
    if (found.size() > 1) {
      throw new IllegalArgumentException(
          "the hosts differ in their entries in %s, and Java's driver sends all the same one; give one host, or set PGPASSWORD"
              .formatted(file));
    }
    return found.get(0).orElse("");
  }
}
