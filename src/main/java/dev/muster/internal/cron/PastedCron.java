package dev.muster.internal.cron;

import static dev.muster.internal.cron.TypedText.quote;

import java.time.ZoneId;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An expression without what surrounds it in a crontab, a manifest or a pipeline.
 *
 * @param zone the one that a {@code CRON_TZ=} or {@code TZ=} prefix names
 */
public record PastedCron(String expression, Optional<ZoneId> zone) {
  private static final Pattern QUOTED =
      Pattern.compile(
          "\"([^\"]*)\"|'([^']*)'|`([^`]*)`|[\u2018\u201C\u201E]([^\u2019\u201C\u201D]*)[\u2019\u201C\u201D]");
  private static final Pattern COMMENT = Pattern.compile("(?m)(?:^\\p{Cf}*|[\\s\\p{Z}])(#.*)");
  private static final Pattern NTH_WEEKDAY =
      Pattern.compile("#\\d(?:[\\s,].*)?|#\\h+[1-5](?:\\h+[*\\d]\\S*)?\\h*");
  private static final Pattern ZONE_PREFIX = Pattern.compile("(?i)(?:CRON_)?TZ ?= ?(\\S*) ?(.*)");

  public static PastedCron of(String pasted) {
    String text = TypedText.clean(bare(pasted));
    Matcher prefix = ZONE_PREFIX.matcher(text);
    return prefix.matches()
        ? new PastedCron(
            unquoted(prefix.group(2)), Optional.of(TypedText.zone(unquoted(prefix.group(1)))))
        : new PastedCron(text, Optional.empty());
  }

  /** The text on one line, without comments and outer quotes. */
  static String bare(String pasted) {
    TypedText.checkStoredLength(pasted);
    String text = unquoted(pasted.strip());
    Matcher comment = COMMENT.matcher(text);
    while (comment.find()) {
      // Taken for a comment, the end of "FRI #3" would leave a schedule for every Friday.
      if (comment.start() > 0 && NTH_WEEKDAY.matcher(comment.group(1)).matches()) {
        throw new IllegalArgumentException(
            "Cannot use the cron expression %s: %s could be a comment or a weekday's number. Write FRI#3 with no space, or begin the comment with a word."
                .formatted(quote(TypedText.cleanStored(text)), quote(comment.group(1))));
      }
    }
    return unquoted(TypedText.cleanStored(comment.replaceAll(" ")));
  }

  private static String unquoted(String text) {
    return QUOTED.matcher(text).matches() ? text.substring(1, text.length() - 1).strip() : text;
  }
}
