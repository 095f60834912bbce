package dev.muster.internal.alert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.admin.JobProblem.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OpenProblemsTest {
  private static final long MINUTE = 60_000;

  private final List<String> told = new ArrayList<>();
  private List<OpenProblems.Open> open = List.of();
  private boolean stillFails;

  @Test
  void aProblemThatComesAndGoesIsToldOnce() {
    for (int minute = 1; minute <= 10; minute += 2) {
      check(minute, sighting(Kind.OVERDUE, 0, 0));
      check(minute + 1);
    }
    check(11);
    check(12);

    assertThat(told).containsExactly("1 raised", "12 recovered");
  }

  @Test
  void oneThatEndsWithinItsPatienceIsNeverTold() {
    check(1, sighting(Kind.NO_NODE, 2, 0));
    check(2);
    check(3, sighting(Kind.NO_NODE, 2, 0));
    check(4, sighting(Kind.NO_NODE, 2, 0));
    check(5, sighting(Kind.NO_NODE, 2, 0));

    assertThat(told).containsExactly("5 raised");
  }

  @Test
  void onlyAFurtherFailureIsToldAgainAndOnlyAfterAnHour() {
    check(1, sighting(Kind.FAILED, 0, 1));
    check(30, sighting(Kind.FAILED, 0, 30));
    check(61, sighting(Kind.FAILED, 0, 30));
    check(200, sighting(Kind.FAILED, 0, 30));

    assertThat(told).containsExactly("1 raised", "61 raised");
  }

  @Test
  void aRetryIsNoRecoveryUntilItSucceeds() {
    check(1, sighting(Kind.FAILED, 0, 1));
    stillFails = true;
    check(2);
    check(20);
    stillFails = false;
    check(21);
    check(23);

    assertThat(told).containsExactly("1 raised", "23 recovered");
  }

  @Test
  void largeNewsHalvesWithoutLossAndReadsShort() {
    List<Notice> notices =
        IntStream.range(0, 45)
            .mapToObj(i -> new Notice(Kind.NO_NODE, "job" + i, 0, "none"))
            .toList();
    var news = new News("billing", 1, notices, notices.subList(0, 1));

    assertThat(news.halves().stream().flatMap(half -> half.begun().stream())).isEqualTo(notices);
    assertThat(news.halves().stream().flatMap(half -> half.over().stream())).hasSize(1);
    assertThat(news.text()).hasLineCount(23).contains("and 25 more");
  }

  private static OpenProblems.Sighting sighting(Kind kind, int patience, int failedAt) {
    return new OpenProblems.Sighting(
        new Notice(kind, "invoices", 0, "wrong"), Duration.ofMinutes(patience), failedAt * MINUTE);
  }

  private void check(int minute, OpenProblems.Sighting... seen) {
    var next =
        new OpenProblems(
            open, List.of(seen), problem -> stillFails, minute * MINUTE, Duration.ofMinutes(2));
    open = List.of(StoredJson.read(StoredJson.write(next.open), OpenProblems.Open[].class));
    next.raised.forEach(notice -> told.add(minute + " raised"));
    next.recovered.forEach(notice -> told.add(minute + " recovered"));
  }
}
