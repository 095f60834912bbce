package dev.muster;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Holds the library's packages to their order, and its public surface to its rules. */
class ArchitectureTest {
  private static final String ROOT = "dev.muster";

  /** A package may use only itself and the rows below its own. "" is the root package. */
  private static final List<Set<String>> ROWS =
      List.of(
          Set.of("cli", "spring", "testing", "logback"),
          Set.of("internal.cli.command"),
          Set.of("internal.cli.doctor"),
          Set.of("internal.cli.sweep"),
          Set.of("internal.cli.connect"),
          Set.of("internal.cli.input", "internal.cli.output"),
          Set.of("dashboard", "metrics", "internal.wiring"),
          Set.of(""),
          Set.of("internal.alert"),
          Set.of("alert"),
          Set.of("workflow", "sweep", "internal.admin"),
          Set.of("internal.sweep.plan", "internal.sweep.archive"),
          Set.of("internal.sweep.walk"),
          Set.of("internal.sweep.key"),
          Set.of("internal.sweep.template"),
          Set.of("internal.leader", "internal.execute"),
          Set.of("internal.transaction"),
          Set.of("internal.claim"),
          Set.of("internal.member"),
          Set.of("internal.store.cluster"),
          Set.of("internal.store.flow"),
          Set.of("internal.store.run", "internal.store.queue"),
          Set.of("internal.store.task", "internal.store.shared"),
          Set.of("internal.migration"),
          Set.of("internal.sql", "internal.runtime"),
          Set.of("admin", "event"),
          Set.of("queue"),
          Set.of("job"),
          Set.of("internal.catalog", "internal.graph"),
          Set.of("internal.cron", "internal.dates", "internal.pool"),
          Set.of("internal.text"));

  /** The sweep's workings may implement or call these, but use nothing else of {@code sweep}. */
  private static final Set<String> SWEEP_HANDLER_TYPES =
      Set.of(ROOT + ".sweep.SweepBatch", ROOT + ".sweep.BatchHandler", ROOT + ".sweep.RowReader");

  private static final JavaClasses LIBRARY =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages(ROOT);

  @Test
  void everyPackageHasARow() {
    assertThat(LIBRARY).isNotEmpty();
    assertThat(LIBRARY.stream().filter(type -> part(type).isEmpty()).map(JavaClass::getPackageName))
        .isEmpty();
  }

  @Test
  void packagesDependOnlyOnLowerRows() {
    assertThat(
            crossings().stream()
                .filter(use -> row(use.getTargetClass()) <= row(use.getOriginClass()))
                .filter(
                    use ->
                        !(use.getOriginClass().getPackageName().startsWith(ROOT + ".internal.sweep")
                            && SWEEP_HANDLER_TYPES.contains(use.getTargetClass().getName())))
                .map(Dependency::getDescription))
        .isEmpty();
  }

  /** The values of {@code job} come with {@code admin} and {@code event}, which return them. */
  @Test
  void viewsSeeTheClusterOnlyThroughAdminAndEvent() {
    Set<String> views = Set.of("dashboard", "metrics");
    Set<String> allowed = Set.of("admin", "event", "job", "queue", "internal.text");
    assertThat(
            crossings().stream()
                .filter(use -> views.contains(part(use.getOriginClass()).orElseThrow()))
                .filter(use -> !allowed.contains(part(use.getTargetClass()).orElseThrow()))
                .map(Dependency::getDescription))
        .isEmpty();
  }

  @Test
  void optionalDependenciesStayAboveTheRootPackage() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "..cli..", "..spring..", "..testing..", "..dashboard..", "..metrics..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "org.springframework..", "io.micrometer..", "org.junit..", "picocli..", "jakarta..")
        .check(LIBRARY);
  }

  @Test
  void noPublicMethodOfASweepShowsAnInternalType() {
    assertThat(
            LIBRARY.stream()
                .filter(type -> type.getPackageName().equals(ROOT + ".sweep") && isVisible(type))
                .flatMap(type -> type.getCodeUnits().stream())
                .filter(method -> method.getModifiers().contains(JavaModifier.PUBLIC))
                .flatMap(method -> method.getAllInvolvedRawTypes().stream())
                .map(JavaClass::getName))
        .isNotEmpty()
        .noneMatch(name -> name.startsWith(ROOT + ".internal"));
  }

  @Test
  void noPublicRecordOutsideInternal() {
    assertThat(
            LIBRARY.stream()
                .filter(type -> type.isRecord() && isVisible(type))
                .filter(type -> !type.getPackageName().startsWith(ROOT + ".internal"))
                .map(JavaClass::getName))
        .isEmpty();
  }

  /** Nested classes are named through their owner, so each may have its own {@code Builder}. */
  @Test
  void noSimpleNameIsUsedTwice() {
    Map<String, List<String>> byName =
        LIBRARY.stream()
            .filter(type -> type.isTopLevelClass() && !type.getName().endsWith(".package-info"))
            .collect(groupingBy(JavaClass::getSimpleName, mapping(JavaClass::getName, toList())));
    assertThat(byName.values().stream().filter(names -> names.size() > 1)).isEmpty();
  }

  @Test
  void everyPackageIsNullMarked() {
    assertThat(
            LIBRARY.stream()
                .map(JavaClass::getPackage)
                .filter(home -> !home.isAnnotatedWith("org.jspecify.annotations.NullMarked"))
                .map(home -> home.getName())
                .distinct())
        .isEmpty();
  }

  private static List<Dependency> crossings() {
    return LIBRARY.stream()
        .filter(type -> part(type).isPresent())
        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
        .filter(use -> part(use.getTargetClass()).isPresent())
        .filter(use -> !part(use.getTargetClass()).equals(part(use.getOriginClass())))
        .toList();
  }

  /** The entry of {@link #ROWS} that holds the class. A subpackage belongs to its parent. */
  private static Optional<String> part(JavaClass type) {
    String home = type.getBaseComponentType().getPackageName() + ".";
    return ROWS.stream()
        .flatMap(Set::stream)
        .filter(
            part ->
                part.isEmpty() ? home.equals(ROOT + ".") : home.startsWith(ROOT + "." + part + "."))
        .findFirst();
  }

  private static int row(JavaClass type) {
    String part = part(type).orElseThrow();
    return IntStream.range(0, ROWS.size())
        .filter(row -> ROWS.get(row).contains(part))
        .findFirst()
        .orElseThrow();
  }

  private static boolean isVisible(JavaClass type) {
    return type.getModifiers().contains(JavaModifier.PUBLIC)
        && type.getEnclosingClass().map(ArchitectureTest::isVisible).orElse(true);
  }
}
