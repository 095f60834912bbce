package dev.muster.deployment;

import dev.muster.fixture.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The {@link Tour} under the driver's settings that change what it sends. */
@Tag("ci")
class DriverSettingsTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "preferQueryMode=simple",
        "prepareThreshold=-1",
        "defaultRowFetchSize=1",
        "preferQueryMode=extendedForPrepared&stringtype=unspecified&binaryTransfer=false",
        "preferQueryMode=extendedCacheEverything&prepareThreshold=1&reWriteBatchedInserts=true&readOnlyMode=always&autosave=conservative",
        "autosave=always&cleanupSavepoints=true"
      })
  void under(String settings) throws Exception {
    try (TestDatabase own = TestDatabase.create();
        TestDatabase remote = TestDatabase.create()) {
      new Tour(own, remote).urls(own.url() + "&" + settings, remote.url() + "&" + settings).run();
    }
  }
}
