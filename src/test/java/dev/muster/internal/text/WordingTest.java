package dev.muster.internal.text;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WordingTest {
  @ParameterizedTest
  @CsvSource({
    "0, 0",
    "2.5, 2.5",
    "9999, '9,999'",
    "12500, 12.5k",
    "999999, 1.00M",
    "3200000, 3.20M",
    "250000000, 250M"
  })
  void briefNumbers(double number, String expected) {
    assertThat(Wording.brief(number)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "PT-1S, 0ms, 0 ms",
    "PT0.25S, 250ms, 250 ms",
    "PT4.05S, 4.0s, 4.0 s",
    "PT40S, 40s, 40 s",
    "PT3M, 3m 00s, 3 min",
    "PT3M5S, 3m 05s, 3 min 5 s",
    "PT2H, 2h 00m, 2 h",
    "PT2H10M, 2h 10m, 2 h 10 min",
    "P2D, 2d 0h, 2 d",
    "P2DT4H, 2d 4h, 2 d 4 h"
  })
  void durations(Duration duration, String compact, String spaced) {
    assertThat(Wording.duration(duration)).isEqualTo(compact);
    assertThat(Wording.spacedDuration(duration)).isEqualTo(spaced);
  }
}
