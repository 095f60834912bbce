package dev.muster.internal.migration;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.job.MusterException;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringReader;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.flywaydb.core.api.ResourceProvider;
import org.flywaydb.core.api.resource.LoadableResource;
import org.jspecify.annotations.Nullable;

/**
 * One file of {@code db/migration}, as Flyway reads it. Each is named {@code V<n>__muster.sql} and
 * loaded by that name, since a directory in a nested or shaded jar cannot always be listed.
 */
final class MigrationScript extends LoadableResource {
  private static final String DIRECTORY = "dev/muster/migration/";

  private final String filename;

  private MigrationScript(int version) {
    filename = "V" + version + "__muster.sql";
  }

  /** The scripts that a schema at this version lacks, in order. */
  static List<MigrationScript> after(int version) {
    return IntStream.rangeClosed(version + 1, Migrations.REQUIRED_VERSION)
        .mapToObj(MigrationScript::new)
        .toList();
  }

  static ResourceProvider provider(List<MigrationScript> scripts) {
    return new ResourceProvider() {
      @Override
      public @Nullable LoadableResource getResource(String name) {
        return null; // Flyway asks only for a script's .conf file, and none has one.
      }

      @Override
      public Collection<LoadableResource> getResources(String prefix, String[] suffixes) {
        return scripts.stream()
            .filter(script -> script.filename.startsWith(prefix))
            .filter(script -> Arrays.stream(suffixes).anyMatch(script.filename::endsWith))
            .map(LoadableResource.class::cast)
            .toList();
      }
    };
  }

  String sql() {
    try (InputStream in = MigrationScript.class.getResourceAsStream("/" + getAbsolutePath())) {
      if (in == null) {
        throw new MusterException(
            getAbsolutePath()
                + " is not on the class path. Keep it when repackaging Muster's jar.");
      }
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new MusterException("Cannot read " + getAbsolutePath() + " from Muster's jar.", e);
    }
  }

  @Override
  public Reader read() {
    return new StringReader(sql());
  }

  @Override
  public String getAbsolutePath() {
    return DIRECTORY + filename;
  }

  @Override
  public String getAbsolutePathOnDisk() {
    return getAbsolutePath();
  }

  @Override
  public String getFilename() {
    return filename;
  }

  @Override
  public String getRelativePath() {
    return filename;
  }
}
