package dev.muster.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import dev.muster.job.RunResult;
import dev.muster.testing.MusterExtension;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZoneId;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Runs the manual's nightly close, as it is printed, on the test kit. */
@Tag("ci")
class WorkflowExampleTest {
  private static TestDatabase database;

  @RegisterExtension final MusterExtension muster = MusterExtension.on(() -> database.dataSource());

  @BeforeAll
  static void create() {
    database = TestDatabase.create();
  }

  @AfterAll
  static void drop() {
    database.close();
  }

  @Test
  void theNightlyCloseSumsUpThroughACrash(@TempDir Path directory) throws Exception {
    String page = "docs/workflows.md";
    String source =
        """
        import dev.muster.job.*; import dev.muster.workflow.*; import java.math.*; import java.time.*;
        public class Close {
          static String usage(Task task) { return "100"; }
          public static Job job(ZoneId zone) { %s return close; }
        }"""
            .formatted(Example.in(page, Files.readString(Path.of(page))).get(0).code());
    Path file = Files.writeString(directory.resolve("Close.java"), source);
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(
                    null,
                    null,
                    null,
                    "-proc:none",
                    "-cp",
                    System.getProperty("java.class.path"),
                    file.toString()))
        .isZero();

    try (var loader =
        new URLClassLoader(new URL[] {directory.toUri().toURL()}, getClass().getClassLoader())) {
      muster.start(
          (Job)
              loader
                  .loadClass("Close")
                  .getMethod("job", ZoneId.class)
                  .invoke(null, ZoneId.of("Europe/Berlin")));
      muster.crashAfterHandling("bolt");
      RunResult result = muster.fire("close");

      assertThat(result.succeeded()).isTrue();
      assertThat(muster.results(result, "invoice")).containsEntry("bolt", "110.00");
      assertThat(muster.results(result, "summary")).containsEntry("summary", "330.00");
    }
  }
}
