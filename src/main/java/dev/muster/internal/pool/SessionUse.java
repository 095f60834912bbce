package dev.muster.internal.pool;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a handler's SQL may do to its session. Literals and comments are read as code, since a
 * {@code DO} block is one, and a false alarm costs only a look at the session.
 *
 * @param settings names in lower case, or {@link #ALL}
 * @param outlivesCommit whether it sets something that is not plainly local to its transaction
 * @param cleanUps statements that drop what else it may leave behind
 */
record SessionUse(Set<String> settings, boolean outlivesCommit, Set<String> cleanUps) {
  static final String ALL = "all";
  static final String ROLE = "role";
  static final String USER = "session_authorization";
  static final String PATH = "search_path";

  private static final String START =
      "(?:^|[;'$]|\\*/|--[^\\n]*+\\n|\\b(?:begin|then|else|loop)\\b)\\s*+";
  private static final Pattern SET =
      Pattern.compile(
          START
              + "(?:(?:re)?set\\s++(local\\s++)?(?:session\\s++)?|discard\\s++(?=all))([\\w.\"]++)(?!\\s++read|\\s++isolation)");
  private static final Pattern SET_CONFIG =
      Pattern.compile(
          "set_config\\s*+\\(\\s*+(?:'([\\w.]++)'(?!\\s*+\\|)|\\?)?(\\s*+,(?:[^,()']|'[^']*+'){1,200}+,\\s*+true\\s*+\\))?");

  /** A block, a procedure, or a function that is called for its effect. */
  private static final Pattern ROUTINE =
      Pattern.compile(
          START
              + "(?:do\\b|\\{?[\\s?=]*+call\\b|select\\s++(?:\\*\\s++from\\s++)?+(?!pg_|set_config|current_setting|count\\b|unnest\\b)[\\w.\"]++\\s*+\\((?![^;]*\\bfrom\\b))");

  private static final Map<String, List<String>> SPELLINGS =
      Map.of(
          "authorization", List.of(USER),
          "schema", List.of(PATH),
          "time", List.of("timezone"),
          "xml", List.of("xmloption"),
          "constraints", List.of(),
          "transaction", List.of(),
          "characteristics",
              List.of(
                  "default_transaction_isolation",
                  "default_transaction_read_only",
                  "default_transaction_deferrable"));

  private static final Map<String, Pattern> LEFTOVERS =
      Map.of(
          "DISCARD TEMP",
              Pattern.compile(
                  "(?:create|replace|local|global|into)\\s+temp(?:orary)?\\s|pg_temp\\."),
          "SELECT pg_advisory_unlock_all()", Pattern.compile("pg_(?:try_)?advisory_lock"),
          "UNLISTEN *", Pattern.compile("(?:^|;)\\s*listen\\s"));

  private static final int MOST_KEPT = 256;
  private static final int LONGEST_KEPT = 16_384;
  private static final Map<String, SessionUse> KEPT = new ConcurrentHashMap<>();

  /**
   * Handlers repeat their SQL, and reading it costs more than a round trip, so results are kept.
   */
  static SessionUse of(String statements) {
    if (KEPT.size() > MOST_KEPT) {
      KEPT.clear();
    }
    return statements.length() > LONGEST_KEPT
        ? read(statements)
        : KEPT.computeIfAbsent(statements, SessionUse::read);
  }

  private static SessionUse read(String statements) {
    String sql = statements.toLowerCase(Locale.ROOT);
    Set<String> settings = new LinkedHashSet<>();
    boolean outlives = false;
    for (Matcher set = SET.matcher(sql); set.find(); ) {
      String word = set.group(2).replace("\"", "");
      for (String name : SPELLINGS.getOrDefault(word, List.of(word))) {
        outlives |= note(name, set.group(1) != null, settings);
      }
    }
    for (Matcher call = SET_CONFIG.matcher(sql); call.find(); ) {
      outlives |=
          note(call.group(1) == null ? ALL : call.group(1), call.group(2) != null, settings);
    }
    if (ROUTINE.matcher(sql).find()) {
      settings.add(ROLE);
    }
    Set<String> cleanUps = new LinkedHashSet<>();
    LEFTOVERS.forEach(
        (cleanUp, sign) -> {
          if (sign.matcher(sql).find()) {
            cleanUps.add(cleanUp);
          }
        });
    return new SessionUse(settings, outlives, cleanUps);
  }

  /** A local value matters only where it would hide a tenant's to go back to, or stop the fence. */
  private static boolean note(String name, boolean local, Set<String> settings) {
    if (!local || name.contains(".")) {
      settings.add(name);
    } else if (Set.of(ROLE, USER, PATH, ALL).contains(name)) {
      settings.add(ROLE); // these are watched together
    }
    return !local;
  }
}
