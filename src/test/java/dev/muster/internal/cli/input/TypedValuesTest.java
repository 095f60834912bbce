package dev.muster.internal.cli.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TypedValuesTest {
  @ParameterizedTest
  @CsvSource({
    "30s, PT30S",
    "30S, PT30S",
    "250ms, PT0.25S",
    "1h30m, PT90M",
    "1h 30 min, PT90M",
    "1.5H, PT90M",
    "' 2 Minutes ', PT2M",
    "\"1d\", PT24H",
    "pt30s, PT30S"
  })
  void durations(String text, Duration expected) {
    assertThat(TypedValues.duration(text)).isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "30", "-5s", "0s", "5 months", "1h30", "1,5h", "999999999d", "P1Y"})
  void unclearDurationsAreRefused(String text) {
    assertThatThrownBy(() -> TypedValues.duration(text))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("'" + text + "'");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "2030-01-31 22:00",
        "2030-01-31t21:00:00z",
        "2030-01-31 21:00 UTC",
        "2030-01-31 23:00:00 +0200",
        "2030-01-31 16:00:00-05"
      })
  void times(String text) {
    assertThat(TypedValues.instant(text, ZoneId.of("Europe/Berlin")))
        .isEqualTo("2030-01-31T21:00:00Z");
  }

  @Test
  void numbersMayBeGroupedButNeverGuessed() {
    assertThat(Stream.of("10000", " 10,000", "10_000", "010000").map(TypedValues::count))
        .containsOnly(10_000);
    for (String text : List.of("1,5", "10.000", "-1", "3000000000", "1e4")) {
      assertThatThrownBy(() -> TypedValues.count(text)).hasMessageContaining(text);
    }
  }

  @Test
  void sqlReadsTheSameHoweverItWasSaved() {
    String sql = "UPDATE {table}\nSET city = 'Köln'\nWHERE {range}";
    for (Charset charset : List.of(UTF_8, StandardCharsets.UTF_16LE, StandardCharsets.UTF_16BE)) {
      assertThat(
              SqlFile.decode(
                  "a.sql", ("\uFEFF" + sql.replace("\n", "\r\n") + " ;\r\n\r\n").getBytes(charset)))
          .isEqualTo(sql);
    }
    assertThatThrownBy(() -> SqlFile.decode("a.sql", sql.getBytes(StandardCharsets.ISO_8859_1)))
        .hasMessageContaining("save it as UTF-8");
    assertThatThrownBy(() -> SqlFile.decode("a.sql", new byte[SqlFile.MAX_BYTES + 1]))
        .hasMessageContaining("256 KiB");
  }

  @Test
  void readsThousandsMillionsAndSizes() {
    assertThat(Stream.of("10k", "1.5K", "2M").map(TypedValues::number))
        .containsExactly(10_000L, 1_500L, 2_000_000L);
    assertThatThrownBy(() -> TypedValues.number("1.0005k")).hasMessageContaining("whole number");
    assertThat(Stream.of("20MB", "0.5 GiB/s", "8kB").map(size -> TypedValues.bytes("--rate", size)))
        .containsExactly(20L << 20, 1L << 29, 8_192L);
    assertThatThrownBy(() -> TypedValues.bytes("--rate", "20")).hasMessageContaining("20MB");
  }
}
