package dev.muster.release;

import dev.muster.fixture.ChildJvm;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One release's dashboard, and someone who follows its links and presses its buttons. */
final class DashboardVisitor implements AutoCloseable {
  private static final Pattern LINK = Pattern.compile("(?:href|src|action)=\"([a-z][^\":]*)\"");
  private static final Pattern TOKEN = Pattern.compile("name=\"token\" value=\"(\\w+)\"");

  private final HttpClient client = HttpClient.newHttpClient();
  private final ChildJvm process;
  private final URI home;
  private String page = "";
  private String token = "";

  DashboardVisitor(Release release, String url) {
    process =
        release.start(List.of("dashboard", "--port", "0", "-s", "billing", "--json", "--url", url));
    home = URI.create(process.awaitLine("\"url\"").replaceAll(".*\"(http[^\"]+)\".*", "$1"));
  }

  /** Visits every page that links lead to, and then presses each button. In that order. */
  Map<String, String> crawl() throws IOException, InterruptedException {
    Map<String, String> answers = new LinkedHashMap<>();
    Deque<String> links = new ArrayDeque<>(List.of("./", "health"));
    while (!links.isEmpty()) {
      String link = links.remove();
      if (!answers.containsKey(link)) {
        answers.put(link, visit(link));
        for (Matcher found = LINK.matcher(page); found.find(); ) {
          String next = found.group(1).replace("&#x3D;", "=").replace("&amp;", "&");
          if (isAction(next)) {
            links.addLast(next);
          } else {
            links.addFirst(next);
          }
        }
      }
    }
    return answers;
  }

  /** Returns the answer's status and type. */
  String visit(String link) throws IOException, InterruptedException {
    var request = HttpRequest.newBuilder(home.resolve(link));
    if (isAction(link)) {
      request.POST(HttpRequest.BodyPublishers.ofString("token=" + token));
    }
    var response = client.send(request.build(), HttpResponse.BodyHandlers.ofString());
    page = response.body();
    TOKEN.matcher(page).results().findFirst().ifPresent(found -> token = found.group(1));
    // Whether an action can be done depends on how far the node has got with the one before.
    return isAction(link) && List.of(303, 409).contains(response.statusCode())
        ? "understood"
        : response.statusCode() + " " + response.headers().firstValue("Content-Type").orElse("");
  }

  @Override
  public void close() {
    process.close();
  }

  private static boolean isAction(String link) {
    return link.startsWith("action?");
  }
}
