package io.verbflux.perf.internal;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class PackagesTest {
    private static final String INTERNAL = "io.verbflux.perf.internal.";
    private static final String COMMAND_TREE = INTERNAL + "cli..";
    private static final String OPERATOR = INTERNAL + "operator..";
    private static final String BENCH = INTERNAL + "bench..";
    private static final String PARTS = INTERNAL + "parts..";
    private static final JavaClasses TOOL = ArchConfiguration.withThreadLocalScope(PackagesTest::importTool);

    /** So the operator's commands cannot reach them through shared code either. */
    @Test
    void onlyTheCommandTreeUsesTheBenchmarksOrTheirLibraries() {
        noClasses()
                .that()
                .resideOutsideOfPackages(COMMAND_TREE, BENCH, PARTS)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(BENCH, PARTS, "org.openjdk.jmh..", "org.HdrHistogram..")
                .check(TOOL);
    }

    @Test
    void sharedCodeDoesNotUseTheOperatorsCommands() {
        classes()
                .that()
                .resideInAPackage(OPERATOR)
                .should()
                .onlyHaveDependentClassesThat()
                .resideInAnyPackage(COMMAND_TREE, OPERATOR, BENCH)
                .check(TOOL);
    }

    @Test
    void noPackagesFormACycle() {
        slices().matching("io.verbflux.(**)").should().beFreeOfCycles().check(TOOL);
    }

    /** The rules need only the names of other libraries' classes, and reading those would take most of the time. */
    private static JavaClasses importTool(ArchConfiguration configuration) {
        configuration.setResolveMissingDependenciesFromClassPath(false);
        return new ClassFileImporter()
                .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
                .withImportOption(location -> !location.contains("/jmh_generated/"))
                .importPackages("io.verbflux.perf");
    }
}
