package dev.muster.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import java.io.IOException;

/** Takes the requests of the dashboard's own server through the guard to the router. */
record ServerHandler(String prefix, Guard guard, boolean readOnly, Router router)
    implements HttpHandler {
  @Override
  public void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      Response response = answer(exchange);
      response.allHeaders().forEach(exchange.getResponseHeaders()::set);
      if (response.status() == 401) {
        exchange
            .getResponseHeaders()
            .set("WWW-Authenticate", "Basic realm=\"Muster\", charset=\"UTF-8\"");
      }
      byte[] bytes = response.body().getBytes(UTF_8);
      boolean empty = bytes.length == 0 || exchange.getRequestMethod().equals("HEAD");
      exchange.sendResponseHeaders(response.status(), empty ? -1 : bytes.length);
      if (!empty) {
        exchange.getResponseBody().write(bytes);
      }
    }
  }

  private Response answer(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getRawPath();
    boolean inside = path.startsWith(prefix + "/");
    String route = inside ? path.substring(prefix.length() + 1) : "/";
    try {
      guard.checkHost(exchange.getRequestHeaders());
      if (route.equals("health")) {
        return router.health();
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
    return router.answer(
        new Router.Request(
            exchange.getRequestMethod(),
            route,
            exchange.getRequestURI().getRawQuery(),
            exchange.getRequestHeaders().getFirst("Sec-Fetch-Site"),
            () -> Fields.ofForm(exchange.getRequestBody())),
        guard.viewer(readOnly));
  }
}
