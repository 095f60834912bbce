package dev.muster.internal.cli.output;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GridTest {
  @Test
  void columnsLineUpWhateverTheTextHolds() {
    Grid grid =
        new Grid("N>", "EMPTY", "NAME", "END")
            .row(1, "", "注文", "x")
            .row(200, "", "e\u0301", "y")
            .row(3, "", "a\nb", "z");

    assertThat(
            grid.lines().stream()
                .map(
                    line ->
                        line.stream()
                            .map(Terminal.Span::text)
                            .collect(Collectors.joining())
                            .stripTrailing()))
        .containsExactly("  N  NAME  END", "  1  注文  x", "200  e\u0301     y", "  3  a\\nb  z");
  }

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
}
