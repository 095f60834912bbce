package dev.muster.internal.text;

import java.util.Arrays;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Marks the advice in an error's message that only a Java programmer can follow, so that the
 * command line can give its own. The code is part of the message, as that is all that is stored of
 * a task's error. So no constant may be renamed.
 */
public enum ErrorCode {
  NOT_MIGRATED,
  FIRING_PRUNED,
  NO_FENCE,
  DASHBOARD_OPEN,
  NO_MATCH,
  NO_KEY,
  ROW_SECURITY,
  BOUNDS_REVERSED,
  BOUNDS_UNFIT,
  NO_VALUE,
  LAG_HIDDEN,
  BAD_ROW_LIMIT,
  TABLE_REPLACED,
  CHILDREN_LOST,
  STILL_REFERRED_TO,
  OTHER_SCHEMA;

  private static final Pattern MARKED =
      Pattern.compile(
          "\\[("
              + Arrays.stream(values()).map(Enum::name).collect(Collectors.joining("|"))
              + "): [^\\]]*]");

  /** The advice as it stands in a message: {@code [CODE: advice]}. It may hold no bracket. */
  public String advise(String advice) {
    return "[" + name() + ": " + advice + "]";
  }

  /** The message with other advice for each code that it carries. */
  public static String reword(String message, Function<ErrorCode, String> advice) {
    return MARKED
        .matcher(message)
        .replaceAll(found -> Matcher.quoteReplacement(advice.apply(valueOf(found.group(1)))));
  }
}
