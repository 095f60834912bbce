package dev.muster.dashboard;

import com.sun.net.httpserver.HttpServer;
import dev.muster.admin.Admin;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A running dashboard for one scheduler.
 *
 * <pre>{@code
 * Dashboard dashboard = Dashboard.start(manager.admin(), 8080);
 * }</pre>
 */
public final class Dashboard implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Dashboard.class);

  private final HttpServer server;
  private final DashboardThreads threads = new DashboardThreads();
  private final URI uri;
  private final AtomicBoolean closed = new AtomicBoolean();

  Dashboard(Admin admin, InetSocketAddress socket, String prefix, Guard guard, boolean readOnly) {

    server = listen(socket);
    server.setExecutor(threads.requests);
    server.createContext(
        "/", new ServerHandler(prefix, guard, readOnly, new Router(admin, threads)));
    server.start();
    InetAddress address = socket.getAddress();
    String host = address.isAnyLocalAddress() ? "localhost" : address.getHostAddress();
    uri =
        URI.create(
            "http://%s:%s%s/"
                .formatted(host.contains(":") ? "[" + host + "]" : host, port(), prefix));
    LOG.info("The dashboard of scheduler {} is at {}", Texts.quote(admin.scheduler()), uri);
  }

  /** Starts one on the loopback address, without authentication. Port 0 picks a free port. */
  public static Dashboard start(Admin admin, int port) {
    return builder(admin).port(port).start();
  }

  /** Begins one with other settings. */
  public static DashboardBuilder builder(Admin admin) {
    return new DashboardBuilder(Checks.given("admin", admin));
  }

  /** The address of the first page, ending in a slash. */
  public URI uri() {
    return uri;
  }

  /** The port that it listens on. */
  public int port() {
    return server.getAddress().getPort();
  }

  /** Stops serving. Until then, the dashboard keeps the JVM alive. */
  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      server.stop(0);
      threads.close();
    }
  }

  private static HttpServer listen(InetSocketAddress address) {
    try {
      return HttpServer.create(address, 0);
    } catch (IOException e) {
      throw new MusterException(
          "The dashboard cannot listen on %s port %s (%s); choose another address or port, or port 0 for any free one"
              .formatted(address.getHostString(), address.getPort(), e.getMessage()),
          e);
    }
  }
}
