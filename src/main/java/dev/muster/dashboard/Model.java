package dev.muster.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.samskivert.mustache.Mustache;
import com.samskivert.mustache.Template;
import dev.muster.internal.text.Texts;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Named values for a page's template. Every tag escapes, and a tag without a value is an error.
 * False, 0 and the empty string all skip a section.
 */
final class Model implements Mustache.CustomContext {
  private static final Mustache.Compiler COMPILER =
      Mustache.compiler()
          .emptyStringIsFalse(true)
          .zeroIsFalse(true)
          .withFormatter(value -> Texts.lines(String.valueOf(value)))
          .withLoader(name -> new StringReader(resource("parts/" + name + ".html")));
  private static final Map<String, Template> TEMPLATES = new ConcurrentHashMap<>();

  private final Map<String, Object> values = new HashMap<>();

  /** The text of one of the dashboard's files. */
  static String resource(String name) {
    try (InputStream in = Model.class.getResourceAsStream(name)) {
      return new String(Objects.requireNonNull(in, name).readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Model pair(String name, String value) {
    return new Model().with("name", name).with("value", value);
  }

  Model with(String name, Object value) {
    values.put(
        name, value instanceof Optional<?> maybe ? (maybe.isPresent() ? maybe.get() : "") : value);
    return this;
  }

  /** Adds the list, and its size as {@code <name>Count}. */
  Model list(String name, List<Model> items) {
    return with(name, items).with(name + "Count", items.size());
  }

  <T> Model list(String name, List<T> items, Function<T, Model> row) {
    return list(name, items.stream().map(row).toList());
  }

  String render(String page) {
    return TEMPLATES
        .computeIfAbsent(page, name -> COMPILER.compile(resource(name + ".html")))
        .execute(this);
  }

  @Override
  public @Nullable Object get(String name) {
    return values.get(name);
  }
}
