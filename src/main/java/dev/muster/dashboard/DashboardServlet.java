package dev.muster.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.admin.Admin;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.security.Principal;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The dashboard inside a web application, behind its security. Map it to a path that ends in {@code
 * /*}. It keeps no session, so instances can share a load balancer. It is read-only until it is
 * told who may act.
 *
 * <pre>{@code
 * context.addServlet("muster", DashboardServlet.builder(admin).viewRole("staff").actRole("ops").build())
 *     .addMapping("/muster/*");
 * }</pre>
 */
public final class DashboardServlet extends HttpServlet {
  private static final long serialVersionUID = 1L;
  private static final String COOKIE = "muster_form";
  private static final Pattern TOKEN = Pattern.compile("[0-9a-f]{32}");

  private final transient Router router;
  private final transient Function<HttpServletRequest, Map<String, String>> formFields;
  private final @Nullable String viewRole;
  private final @Nullable String actRole;
  private final boolean viewersAct;

  private DashboardServlet(Builder settings) {
    router = new Router(settings.admin, new DashboardThreads());
    formFields = settings.formFields;
    viewRole = settings.viewRole;
    actRole = settings.actRole;
    viewersAct = settings.viewersAct;
  }

  /** Begins one for the scheduler. */
  public static Builder builder(Admin admin) {
    return new Builder(Checks.given("admin", admin));
  }

  @Override
  protected void service(HttpServletRequest request, HttpServletResponse response)
      throws IOException {
    request.setCharacterEncoding(UTF_8.name());
    Response answer = answer(request, response);
    response.setStatus(answer.status());
    answer.allHeaders().forEach(response::setHeader);
    byte[] bytes = answer.body().getBytes(UTF_8);
    response.setContentLength(bytes.length);
    if (!request.getMethod().equals("HEAD")) {
      response.getOutputStream().write(bytes);
    }
  }

  @Override
  public void destroy() {
    router.threads().close();
  }

  private Response answer(HttpServletRequest request, HttpServletResponse response)
      throws IOException {
    boolean acts = actRole != null && request.isUserInRole(actRole);
    if (viewRole != null && !acts && !request.isUserInRole(viewRole)) {
      return Response.of(
          403,
          "text/plain",
          "This page is for signed-in users with the role " + Texts.quote(viewRole) + ".\n");
    }
    String path = request.getPathInfo();
    if (path == null) {
      String mount = request.getServletPath();
      return request.getHttpServletMapping().getPattern().endsWith("/*")
          ? Response.redirect("." + mount.substring(Math.max(0, mount.lastIndexOf('/'))) + "/")
          : Response.of(404, "text/plain", "Map the dashboard to a path that ends in /*.\n");
    }
    String route = path.substring(1);
    if (route.contains("/")) {
      return Response.of(404, "text/plain", "Not found.\n");
    }
    if (route.equals("health")) {
      return router.health();
    }
    boolean mayAct = acts || viewersAct;
    String advice =
        actRole == null
            ? "The application has not said who may act."
            : "Acting needs the role " + Texts.quote(actRole) + ".";
    return router.answer(
        new Router.Request(
            request.getMethod(),
            route,
            request.getQueryString(),
            request.getHeader("Sec-Fetch-Site"),
            () -> Fields.ofParameters(request.getParameterMap())),
        new Viewer(
            name(request.getUserPrincipal()),
            mayAct ? "" : advice,
            token(request, response),
            mayAct ? formFields.apply(request) : Map.of()));
  }

  private static String name(@Nullable Principal user) {
    String name = user == null ? null : user.getName();
    return name == null || name.isBlank()
        ? Viewer.ANONYMOUS
        : Texts.cut(Texts.oneLine(name), Checks.MAX_NAME);
  }

  /** A form repeats this cookie, which another site cannot read, and any instance can check. */
  private static String token(HttpServletRequest request, HttpServletResponse response) {
    for (Cookie cookie : Objects.requireNonNullElse(request.getCookies(), new Cookie[0])) {
      if (cookie.getName().equals(COOKIE) && TOKEN.matcher(cookie.getValue()).matches()) {
        return cookie.getValue();
      }
    }
    String token = UUID.randomUUID().toString().replace("-", "");
    // With no path it holds for the dashboard's own, whatever a proxy has made of that.
    response.addHeader(
        "Set-Cookie",
        COOKIE + "=" + token + "; HttpOnly; SameSite=Lax" + (request.isSecure() ? "; Secure" : ""));
    return token;
  }

  /** The servlet's settings. Roles are asked of {@link HttpServletRequest#isUserInRole}. */
  public static final class Builder {
    private final Admin admin;
    private Function<HttpServletRequest, Map<String, String>> formFields = request -> Map.of();
    private @Nullable String viewRole;
    private @Nullable String actRole;
    private boolean viewersAct;

    private Builder(Admin admin) {
      this.admin = admin;
    }

    /**
     * Shows the pages only to this role and to the one that acts. By default, all who reach them
     * see them.
     */
    public Builder viewRole(String role) {
      viewRole = Checks.name("view role", role);
      return this;
    }

    /** Lets this role trigger, pause, cancel, retry and the rest. */
    public Builder actRole(String role) {
      actRole = Checks.name("act role", role);
      return this;
    }

    /**
     * Lets all who see the pages act, signed in or not, as behind a proxy that decides who gets in.
     */
    public Builder viewersAct(boolean allowed) {
      viewersAct = allowed;
      return this;
    }

    /**
     * Adds hidden fields to every form, such as the token that the application's CSRF filter wants.
     */
    public Builder formFields(Function<HttpServletRequest, Map<String, String>> fields) {
      formFields = Checks.given("form fields", fields);
      return this;
    }

    /**
     * Returns the servlet, which has not touched the database yet.
     *
     * @throws MusterException if JMustache is missing
     */
    public DashboardServlet build() {
      if (viewersAct && actRole != null) {
        throw new IllegalArgumentException(
            "all viewers may act, so the act role "
                + Texts.quote(actRole)
                + " would mean nothing; set one or the other");
      }
      DashboardBuilder.requireTemplates();
      return new DashboardServlet(this);
    }
  }
}
