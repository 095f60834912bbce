package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ComplaintsTest {
  @Test
  void theLibrarysAdviceNamesOptionsAndOtherTextIsLeftAlone() {
    assertThat(Complaints.plain("fromKey sorts after toKey; correct fromKey and toKey"))
        .isEqualTo("--from-key sorts after --to-key; correct --from-key and --to-key");
    assertThat(Complaints.plain("say so with Admin.acceptTables(runId)"))
        .isEqualTo("say so with --accept-tables");
    assertThat(Complaints.plain("Cannot invoke Order.toKey()"))
        .isEqualTo("Cannot invoke Order.toKey()");
  }
}
