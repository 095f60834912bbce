package dev.muster.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The values of a query string or a posted form. */
final class Fields {
  /** Room for a run's 64 KiB of parameters with every byte escaped. */
  private static final int MAX_BYTES = 256 << 10;

  private final Map<String, String> values = new LinkedHashMap<>();

  private Fields(String encoded) {
    if (encoded.length() > MAX_BYTES) {
      throw new Refusal(413, "That request is too large", "The limit is 256 KiB.");
    }
    try {
      for (String pair : encoded.split("&", -1)) {
        String[] parts = pair.split("=", 2);
        values.putIfAbsent(
            URLDecoder.decode(parts[0], UTF_8),
            parts.length == 2 ? URLDecoder.decode(parts[1], UTF_8) : "");
      }
    } catch (IllegalArgumentException e) {
      throw Refusal.malformed("It holds a % that is not followed by two hexadecimal digits.");
    }
  }

  static Fields ofQuery(@Nullable String encoded) {
    return new Fields(Objects.requireNonNullElse(encoded, ""));
  }

  /** For a form that a servlet container has read. */
  static Fields ofParameters(Map<String, String[]> parameters) {
    return new Fields(
        parameters.entrySet().stream()
            .map(
                field ->
                    URLEncoder.encode(field.getKey(), UTF_8)
                        + "="
                        + URLEncoder.encode(field.getValue()[0], UTF_8))
            .collect(Collectors.joining("&")));
  }

  static Fields ofForm(InputStream body) throws IOException {
    return new Fields(new String(body.readNBytes(MAX_BYTES + 1), UTF_8));
  }

  /** The value, or the empty string. */
  String text(String name) {
    return values.getOrDefault(name, "");
  }

  Set<String> names() {
    return values.keySet();
  }

  /** A date, or a date and a time, in UTC. */
  Optional<Instant> time(String name) {
    String given = text(name).strip().replaceFirst(" ", "T");
    try {
      return given.isEmpty()
          ? Optional.empty()
          : Optional.of(
              LocalDateTime.parse(given.contains("T") ? given : given + "T00:00")
                  .toInstant(ZoneOffset.UTC));
    } catch (DateTimeException e) {
      throw Refusal.malformed(
          Texts.quote(text(name)) + " is not a time; write it as 2030-01-31 22:00.");
    }
  }

  long number(String name) {
    try {
      return Long.parseLong(text(name).strip());
    } catch (NumberFormatException e) {
      throw Refusal.malformed(name + " is " + Texts.quote(text(name)) + "; give a whole number.");
    }
  }

  long number(String name, long otherwise) {
    return text(name).isBlank() ? otherwise : number(name);
  }

  ZoneId zone(String name, ZoneId otherwise) {
    try {
      return text(name).isBlank() ? otherwise : ZoneId.of(text(name).strip());
    } catch (DateTimeException e) {
      throw Refusal.malformed(
          name + " is " + Texts.quote(text(name)) + "; use a name such as Europe/Berlin or UTC.");
    }
  }

  <E extends Enum<E>> Optional<E> choice(String name, Class<E> type) {
    String given = text(name).strip();
    if (given.isEmpty()) {
      return Optional.empty();
    }
    List<E> choices = List.of(type.getEnumConstants());
    for (E choice : choices) {
      if (choice.name().equalsIgnoreCase(given)) {
        return Optional.of(choice);
      }
    }
    throw Refusal.malformed(
        "%s is %s; use one of %s."
            .formatted(name, Texts.quote(given), choices.stream().map(Wording::word).toList()));
  }
}
