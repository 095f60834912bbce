package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes a request to its page, and turns each failure into an answer. */
record Router(Admin admin, DashboardThreads threads) {
  private static final Logger LOG = LoggerFactory.getLogger(Dashboard.class);
  private static final Map<String, Response> ASSETS =
      Map.of(
          "muster.css", Response.of(200, "text/css", Model.resource("muster.css")),
          "muster.js", Response.of(200, "text/javascript", Model.resource("muster.js")),
          "muster.svg", Response.of(200, "image/svg+xml", Model.resource("muster.svg")));

  /**
   * A request that may be answered.
   *
   * @param site the browser's {@code Sec-Fetch-Site}
   */
  record Request(
      String method, String route, @Nullable String query, @Nullable String site, Body body) {}

  /** Reads a posted form. */
  interface Body {
    Fields read() throws IOException;
  }

  Response answer(Request request, Viewer viewer) throws IOException {
    boolean acting = request.route().equals("action");
    List<String> methods = acting ? List.of("POST") : List.of("GET", "HEAD");
    if (!methods.contains(request.method())) {
      String allowed = String.join(", ", methods);
      return new Response(405, "text/plain", "Use " + allowed + ".\n", Map.of("Allow", allowed));
    }
    Response asset = ASSETS.get(request.route());
    if (asset != null) {
      return asset;
    }
    Pages pages = new Pages(admin, viewer);
    Fields typed = Fields.ofQuery(null);
    try {
      Fields query = Fields.ofQuery(request.query());
      if (!acting) {
        return threads.withDatabase(() -> pages.show(request.route(), query));
      }
      Fields form = request.body().read();
      viewer.checkForm(request.site(), form);
      typed = form;
      return threads.withDatabase(() -> pages.act(query, form));
    } catch (Refusal refusal) {
      return pages.problem(refusal, typed);
    } catch (IllegalArgumentException e) {
      return pages.problem(Refusal.malformed(String.valueOf(e.getMessage())), typed);
    } catch (MusterException e) {
      LOG.debug("The dashboard cannot reach the database", e);
      return pages.databaseDown(e, acting, typed);
    } catch (RuntimeException e) {
      LOG.error("The dashboard failed on page {}", Texts.quote(request.route()), e);
      return pages.problem(
          new Refusal(500, "Something went wrong", "The application's log has the details."),
          typed);
    }
  }

  /** Open to probes, so it says no more than up or down. */
  Response health() {
    try {
      threads.withDatabase(admin::cluster);
      return Response.of(200, "application/json", "{\"status\":\"up\"}\n");
    } catch (MusterException | RejectedExecutionException e) {
      return Response.of(503, "application/json", "{\"status\":\"down\"}\n");
    }
  }
}
