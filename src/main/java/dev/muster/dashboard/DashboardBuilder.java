package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.UrlPaths;
import dev.muster.job.MusterException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A dashboard's settings. Get one from {@link Dashboard#builder}. */
public final class DashboardBuilder {
  private static final Pattern HOST = Pattern.compile("[a-z0-9_.-]+");

  private final Admin admin;
  private final Set<String> hosts = new HashSet<>();
  private String address = "127.0.0.1";
  private int port = 8080;
  private String prefix = "";
  private @Nullable String credentials;
  private boolean readOnly;

  DashboardBuilder(Admin admin) {
    this.admin = admin;
  }

  /** The address to listen on; 127.0.0.1 by default. Any but loopback needs {@link #basicAuth}. */
  public DashboardBuilder address(String address) {
    this.address = Checks.name("dashboard address", address);
    return this;
  }

  /** The port; 8080 by default, and 0 for any free one. */
  public DashboardBuilder port(int port) {
    this.port = Checks.between("dashboard port", port, 0, 65_535);
    return this;
  }

  /** Asks for this user and password. They travel in the clear unless a proxy adds TLS. */
  public DashboardBuilder basicAuth(String user, String password) {
    String name = Checks.name("dashboard user", user);
    if (name.contains(":")) {
      throw new IllegalArgumentException(
          "dashboard user "
              + Texts.quote(name)
              + " holds a colon, which HTTP cannot carry; remove it");
    }
    if (Checks.text("dashboard password", password).isBlank()) {
      throw new IllegalArgumentException("dashboard password is empty; set one");
    }
    this.credentials = name + ":" + password;
    return this;
  }

  /** Adds host names that browsers may use. {@code localhost} and IP addresses always work. */
  public DashboardBuilder allowedHosts(String... names) {
    for (String name : Checks.given("allowed hosts", names)) {
      String given = Checks.name("allowed host", name);
      String host = Guard.hostName(given);
      if (!HOST.matcher(host).matches() && !Guard.isAddress(host)) {
        throw new IllegalArgumentException(
            "allowed host "
                + Texts.quote(given)
                + " is not a host name; give the name alone, such as ops.example.com");
      }
      hosts.add(host);
    }
    return this;
  }

  /** Serves under this path, such as {@code /muster}. A proxy that strips its path needs none. */
  public DashboardBuilder pathPrefix(String path) {
    this.prefix = UrlPaths.clean("path prefix", path);
    return this;
  }

  /** Hides and refuses every action. */
  public DashboardBuilder readOnly(boolean readOnly) {
    this.readOnly = readOnly;
    return this;
  }

  /**
   * Starts serving. The database need not be up.
   *
   * @throws IllegalArgumentException if the address is not loopback and there is no password
   * @throws MusterException if the port is taken, or JMustache is missing
   */
  public Dashboard start() {
    InetAddress resolved = resolve();
    if (!resolved.isLoopbackAddress() && credentials == null) {
      throw new IllegalArgumentException(
          "dashboard address "
              + Texts.quote(address)
              + " is open to other machines; "
              + ErrorCode.DASHBOARD_OPEN.advise(
                  "set a user and password with basicAuth, or use 127.0.0.1"));
    }
    requireTemplates();
    if (!Guard.isAddress(address)) {
      hosts.add(Guard.hostName(address));
    }
    return new Dashboard(
        admin,
        new InetSocketAddress(resolved, port),
        prefix,
        new Guard(hosts, credentials),
        readOnly);
  }

  static void requireTemplates() {
    try {
      Class.forName("com.samskivert.mustache.Mustache");
    } catch (ClassNotFoundException e) {
      throw new MusterException(
          "The dashboard needs com.samskivert:jmustache:1.16; add it to your dependencies", e);
    }
  }

  private InetAddress resolve() {
    try {
      return InetAddress.getAllByName(address)[0];
    } catch (UnknownHostException e) {
      throw new IllegalArgumentException(
          "dashboard address "
              + Texts.quote(address)
              + " is unknown; use an address of this machine, without a port",
          e);
    }
  }
}
