package dev.muster.alert;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.muster.internal.text.Checks;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;

/**
 * Posts each alert as the JSON of a Slack incoming webhook. Its address is a secret, so no message
 * repeats it.
 */
public final class AlertWebhook implements AlertHandler {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(TIMEOUT).build();
  private final URI address;

  private AlertWebhook(URI address) {
    this.address = address;
  }

  /** Posts to that {@code https} or {@code http} address. Any answer but 2xx is tried again. */
  public static AlertWebhook to(String url) {
    String text = Checks.given("the webhook's address", url).replace("\uFEFF", "").strip();
    String advice =
        "the webhook's address is not a web address; write it as https://host/path, without quotes or a user name";
    URI address;
    try {
      address = new URI(text);
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException(advice); // without its cause, which quotes the address
    }
    if (!String.valueOf(address.getScheme()).matches("(?i)https?")
        || address.getHost() == null
        || address.getUserInfo() != null) {
      throw new IllegalArgumentException(advice);
    }
    return new AlertWebhook(address);
  }

  @Override
  public void handle(Alert alert) throws IOException, InterruptedException {
    // Escaped and unformatted, an error's text can neither call a channel nor pass for a link's
    // label.
    String json =
        JsonNodeFactory.instance
            .objectNode()
            .put(
                "text",
                alert.text().replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
            .put("mrkdwn", false)
            .put("unfurl_links", false)
            .put("unfurl_media", false)
            .toString();
    HttpRequest request =
        HttpRequest.newBuilder(address)
            .timeout(TIMEOUT)
            .header("Content-Type", "application/json; charset=utf-8")
            .POST(HttpRequest.BodyPublishers.ofString(json))
            .build();
    HttpResponse<InputStream> response =
        client.send(request, HttpResponse.BodyHandlers.ofInputStream());
    response.body().close();
    if (response.statusCode() / 100 != 2) {
      throw new IOException(
          "the webhook at " + address.getHost() + " answered HTTP " + response.statusCode());
    }
  }
}
