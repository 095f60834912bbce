package dev.muster.internal.alert;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.job.MusterException;

/** Reads and writes this package's records. A later release may add fields to them. */
final class StoredJson {
  private static final ObjectMapper JSON =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  private StoredJson() {}

  static String write(Object value) {
    return JSON.valueToTree(value).toString();
  }

  static <T> T read(String text, Class<T> type) {
    try {
      return JSON.readValue(text, type);
    } catch (JsonProcessingException e) {
      throw new MusterException("a stored alert cannot be read; it may be a later release's", e);
    }
  }
}
