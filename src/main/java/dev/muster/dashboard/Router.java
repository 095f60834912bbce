package dev.muster.dashboard;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.RejectedExecutionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes a request through the guard to its page, and turns each failure into an answer. */
record Router(String prefix, Guard guard, Pages pages, DashboardThreads threads)
    implements HttpHandler {
  private static final Logger LOG = LoggerFactory.getLogger(Dashboard.class);
  private static final Map<String, Response> ASSETS =
      Map.of(
          "muster.css", Response.of(200, "text/css", Model.resource("muster.css")),
          "muster.js", Response.of(200, "text/javascript", Model.resource("muster.js")),
          "muster.svg", Response.of(200, "image/svg+xml", Model.resource("muster.svg")));

  @Override
  public void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      answer(exchange).send(exchange);
    }
  }

  private Response answer(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getRawPath();
    boolean inside = path.startsWith(prefix + "/");
    String route = inside ? path.substring(prefix.length() + 1) : "/";
    try {
      guard.checkHost(exchange.getRequestHeaders());
      if (route.equals("health")) {
        return health();
      }
      guard.checkPassword(exchange.getRequestHeaders());
    } catch (Refusal refusal) {
      return Response.of(refusal.status, "text/plain", refusal.detail + "\n");
    }
    if (!inside && (path.equals("/") || path.equals(prefix))) {
      return Response.redirect(prefix + "/");
    }
    if (route.contains("/")) {
      return Response.of(404, "text/plain", "Not found. The dashboard is at " + prefix + "/\n");
    }
    return routeOrExplain(exchange, route);
  }

  private Response routeOrExplain(HttpExchange exchange, String route) throws IOException {
    try {
      return route(exchange, route);
    } catch (Refusal refusal) {
      return pages.problem(refusal);
    } catch (IllegalArgumentException e) {
      return pages.problem(Refusal.malformed(String.valueOf(e.getMessage())));
    } catch (MusterException e) {
      LOG.debug("The dashboard cannot reach the database", e);
      return pages.databaseDown(e, route.equals("action"));
    } catch (RuntimeException e) {
      LOG.error("The dashboard failed on page {}", Texts.quote(route), e);
      return pages.problem(
          new Refusal(500, "Something went wrong", "The application's log has the details."));
    }
  }

  private Response route(HttpExchange exchange, String route) throws IOException {
    List<String> methods = route.equals("action") ? List.of("POST") : List.of("GET", "HEAD");
    if (!methods.contains(exchange.getRequestMethod())) {
      String allowed = String.join(", ", methods);
      return new Response(405, "text/plain", "Use " + allowed + ".\n", Map.of("Allow", allowed));
    }
    Response asset = ASSETS.get(route);
    if (asset != null) {
      return asset;
    }
    Fields query = Fields.ofQuery(exchange.getRequestURI());
    if (route.equals("action")) {
      Fields form = Fields.ofForm(exchange.getRequestBody());
      guard.checkForm(exchange.getRequestHeaders(), form);
      return threads.withDatabase(() -> pages.act(query, form));
    }
    return threads.withDatabase(() -> pages.show(route, query, guard.token()));
  }

  /** Open to probes without a password, so it says no more than up or down. */
  private Response health() {
    try {
      threads.withDatabase(pages.admin()::cluster);
      return Response.of(200, "application/json", "{\"status\":\"up\"}\n");
    } catch (MusterException | RejectedExecutionException e) {
      return Response.of(503, "application/json", "{\"status\":\"down\"}\n");
    }
  }
}
