package io.verbflux.contract.environment;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noMethods;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LayersTest {
    private static final JavaClasses LIBRARY = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("io.verbflux");
    private static final String JNI = "io.verbflux.core.internal.jni..";
    private static final String STATE_MACHINES = "io.verbflux.core.internal.protocol..";

    /** The core's packages, lowest first. Each may use those of earlier rows only. */
    private static final List<List<String>> LAYERS = List.of(
            List.of("jni", "protocol"),
            List.of("os", "buffer", "tls"),
            List.of("eventloop"),
            List.of("counters"),
            List.of("stream", "verbs"),
            List.of("rma", "multiplex"),
            List.of("runtime"),
            List.of("connection", "datagram"));

    @Test
    void eachPackageOfTheCoreUsesOnlyThoseBelowIt() {
        List<String> below = new ArrayList<>();
        for (List<String> layer : LAYERS) {
            for (String name : layer) {
                noClasses()
                        .that()
                        .resideInAPackage(core(name))
                        .should()
                        .dependOnClassesThat(resideInAPackage(core(""))
                                .and(resideOutsideOfPackage(core(name)))
                                .and(resideOutsideOfPackages(below.toArray(String[]::new))))
                        .check(LIBRARY);
            }
            layer.forEach(name -> below.add(core(name)));
        }
        classes()
                .that()
                .resideInAPackage(core(""))
                .should()
                .resideInAnyPackage(below.toArray(String[]::new))
                .check(LIBRARY);
    }

    @Test
    void noPackagesOfTheCoreFormACycle() {
        slices().matching("io.verbflux.core.internal.(**)")
                .should()
                .beFreeOfCycles()
                .check(LIBRARY);
    }

    private static String core(String name) {
        return "io.verbflux.core.internal" + (name.isEmpty() ? "" : "." + name) + "..";
    }

    @Test
    void theCoreKnowsNothingOfReactorOrOfTheLayerAbove() {
        noClasses()
                .that()
                .resideInAPackage("io.verbflux.core..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("reactor..", "org.reactivestreams..", "io.verbflux", "io.verbflux.internal..")
                .check(LIBRARY);
    }

    @Test
    void onlyTheBinderNeedsMicrometer() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.verbflux.metrics")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.micrometer..", "io.verbflux.metrics")
                .check(LIBRARY);
    }

    @Test
    void onlyTheirCodecsNeedJacksonAndProtobuf() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.verbflux.codec")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("tools.jackson..", "com.google.protobuf..", "io.verbflux.codec")
                .check(LIBRARY);
    }

    @Test
    void onlyItsIntegrationNeedsBlockHound() {
        noClasses()
                .that()
                .doNotHaveSimpleName("VerbfluxBlockHoundIntegration")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("reactor.blockhound..")
                .check(LIBRARY);
    }

    @Test
    void onlyTheTransportsNeedRSocketAndNetty() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.verbflux.rsocket")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.rsocket..", "io.netty..", "io.verbflux.rsocket")
                .check(LIBRARY);
    }

    @Test
    void onlyTheCoresInternalsReachJni() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.verbflux.core.internal..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(JNI)
                .check(LIBRARY);
        noMethods()
                .that()
                .areDeclaredInClassesThat()
                .resideOutsideOfPackage(JNI)
                .should()
                .haveModifier(JavaModifier.NATIVE)
                .check(LIBRARY);
    }

    @Test
    void theStateMachinesUseNoJniThreadOrIo() {
        noClasses()
                .that()
                .resideInAnyPackage(STATE_MACHINES)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        JNI,
                        "java.util.concurrent",
                        "java.util.concurrent.locks",
                        "java.net..",
                        "java.nio.channels..",
                        "java.nio.file..",
                        "java.util.logging..")
                .orShould()
                .dependOnClassesThat()
                .haveNameMatching("java\\.lang\\.(Thread.*|System\\$Logger.*)|java\\.io\\.(?!Serializable).*")
                .check(LIBRARY);
    }

    @Test
    void theStateMachinesReadNoClock() {
        noClasses()
                .that()
                .resideInAnyPackage(STATE_MACHINES)
                .should()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .orShould()
                .dependOnClassesThat()
                .haveNameMatching(".*Clock|java\\.time\\.(Instant|.*Time)|java\\.util\\.(Date|Timer)")
                .check(LIBRARY);
    }

    @Test
    void publicSignaturesMentionNoInternalType() {
        List<JavaClass> api = LIBRARY.stream()
                .filter(type -> !isInternal(type) && isVisible(type))
                .toList();
        assertThat(api).extracting(JavaClass::getSimpleName).contains("RdmaServer", "RdmaRuntime");

        assertThat(api.stream()
                        .flatMap(type -> signatureTypes(type)
                                .filter(LayersTest::isInternal)
                                .map(internal -> type.getName() + " mentions " + internal.getName())))
                .isEmpty();
    }

    private static Stream<JavaClass> signatureTypes(JavaClass type) {
        return Stream.concat(
                Stream.concat(type.getSuperclass().stream(), type.getInterfaces().stream())
                        .flatMap(parent -> parent.getAllInvolvedRawTypes().stream()),
                type.getMembers().stream()
                        .filter(member -> isVisible(member.getModifiers()))
                        .flatMap(member -> member.getAllInvolvedRawTypes().stream()));
    }

    private static boolean isInternal(JavaClass type) {
        return type.getPackageName().matches("io\\.verbflux\\.(.*\\.)?internal(\\..*)?");
    }

    private static boolean isVisible(JavaClass type) {
        return isVisible(type.getModifiers())
                && type.getEnclosingClass().map(LayersTest::isVisible).orElse(true);
    }

    private static boolean isVisible(Set<JavaModifier> modifiers) {
        return modifiers.contains(JavaModifier.PUBLIC) || modifiers.contains(JavaModifier.PROTECTED);
    }
}
