package dev.muster.internal.cli.output;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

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
                            .map(Span::text)
                            .collect(Collectors.joining())
                            .stripTrailing()))
        .containsExactly("  N  NAME  END", "  1  注文  x", "200  e\u0301     y", "  3  a\\nb  z");
  }
}
