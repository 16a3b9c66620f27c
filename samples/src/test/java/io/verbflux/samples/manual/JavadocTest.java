package io.verbflux.samples.manual;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.ModifiersTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.TreePath;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.lang.model.element.Modifier;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Reads the library's public API. The compiler's own check would also ask for a tag on each parameter. */
class JavadocTest {
    private static final Pattern THREAD_RULE = Pattern.compile("(?i)thread|immutable|loop");
    private static final List<Member> API = new ArrayList<>();

    private record Member(String name, String javadoc, boolean needsThreadRule) {}

    @BeforeAll
    static void readTheApi() throws IOException {
        List<Path> sources = Stream.of("rdma-core-java", "reactive-transport")
                .flatMap(module -> Sources.of(module, "main"))
                .filter(file -> !Page.ROOT.relativize(file).toString().contains("/internal/"))
                .toList();
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(null, null, UTF_8)) {
            JavacTask task = (JavacTask)
                    compiler.getTask(null, files, null, null, null, files.getJavaFileObjectsFromPaths(sources));
            for (CompilationUnitTree unit : task.parse()) {
                for (Tree type : unit.getTypeDecls()) {
                    collect(Trees.instance(task), new TreePath(new TreePath(unit), type), "");
                }
            }
        }
    }

    @Test
    void everyPublicMemberHasJavadoc() {
        assertThat(API)
                .extracting(Member::name)
                .contains("RdmaConnection.send", "RdmaRuntime.Builder.loops", "Wire.TCP");
        assertThat(API).filteredOn(member -> member.javadoc().isBlank()).isEmpty();
    }

    @Test
    void everyPublicTypeSaysWhichThreadsMayUseIt() {
        assertThat(API)
                .filteredOn(Member::needsThreadRule)
                .isNotEmpty()
                .filteredOn(type -> !THREAD_RULE.matcher(type.javadoc()).find())
                .isEmpty();
    }

    private static void collect(Trees trees, TreePath path, String prefix) {
        String javadoc = Objects.requireNonNullElse(trees.getDocComment(path), "");
        Tree tree = path.getLeaf();
        if (tree instanceof ClassTree type && isPublic(path, type.getModifiers())) {
            String name = prefix + type.getSimpleName();
            API.add(new Member(name, javadoc, type.getKind() != Tree.Kind.ENUM && !name.endsWith("Exception")));
            type.getMembers().forEach(member -> collect(trees, new TreePath(path, member), name + "."));
        } else if (tree instanceof MethodTree method && isPublic(path, method.getModifiers()) && !overrides(method)) {
            API.add(new Member(prefix + method.getName(), javadoc, false));
        } else if (tree instanceof VariableTree field && isPublic(path, field.getModifiers())) {
            API.add(new Member(prefix + field.getName(), javadoc, false));
        }
    }

    private static boolean isPublic(TreePath path, ModifiersTree modifiers) {
        return path.getParentPath().getLeaf().getKind() == Tree.Kind.INTERFACE
                ? !modifiers.getFlags().contains(Modifier.PRIVATE)
                : modifiers.getFlags().contains(Modifier.PUBLIC)
                        || modifiers.getFlags().contains(Modifier.PROTECTED);
    }

    private static boolean overrides(MethodTree method) {
        return method.getModifiers().getAnnotations().stream()
                .anyMatch(
                        annotation -> annotation.getAnnotationType().toString().equals("Override"));
    }
}
