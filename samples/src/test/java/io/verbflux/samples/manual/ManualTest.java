package io.verbflux.samples.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Keeps the manual in step with the sources. */
class ManualTest {
    private static final Pattern REGION = Pattern.compile("(?ms)^ *// @start region=\\S+$(.*?)^ *// @end$");
    private static final Pattern QUOTED_MESSAGE = Pattern.compile("(?m)^\\| `([^`]+)` \\|");
    private static final Pattern TABLE_ROW = Pattern.compile("(?m)^\\| (.*) \\|$");
    private static final Pattern QUOTED_NAME = Pattern.compile("`(\\w+)`");
    private static final Pattern ON_KERNEL = Pattern.compile("@ContractTest|@Tag\\(\"(contract|kernel)\"\\)");

    @Test
    void everyJavaBlockIsARegionOfACompiledSource() {
        // The formatter breaks a line by how deeply it is indented, so the layout may differ.
        List<String> regions = Stream.concat(sources("main"), sources("test"))
                .flatMap(source -> Page.matches(REGION, source).stream())
                .map(ManualTest::withoutLayout)
                .toList();

        assertThat(Page.all().stream().flatMap(page -> page.javaBlocks().stream()))
                .isNotEmpty()
                .filteredOn(block -> !regions.contains(withoutLayout(block)))
                .as("blocks that no source has between '// @start region=NAME' and '// @end'")
                .isEmpty();
    }

    @Test
    void everyRelativeLinkLeadsToAFileAndItsHeading() {
        assertThat(links()).isNotEmpty().filteredOn(link -> !link.resolves()).isEmpty();
    }

    @Test
    void theReadmeLinksToEveryPage() {
        Page readme = new Page(Page.ROOT.resolve("README.md"));
        List<Path> linked = links().filter(link -> link.page().equals(readme))
                .map(Link::file)
                .toList();

        assertThat(Page.all()).filteredOn(page -> !linked.contains(page.path())).containsExactly(readme);
    }

    @Test
    void everyMessageInTroubleshootingIsStillInTheSources() {
        List<String> quoted = Page.matches(QUOTED_MESSAGE, Page.read(Page.ROOT.resolve("docs/troubleshooting.md")));
        // Without comments, and with each string that the formatter has split joined again.
        String code = sources("main")
                .map(source -> source.replaceAll("(?s)/\\*\\*.*?\\*/", "").replaceAll("\"\\s*\\+\\s*\"", ""))
                .collect(Collectors.joining());

        assertThat(quoted)
                .isNotEmpty()
                .filteredOn(message -> !withAnyValues(message).matcher(code).find())
                .isEmpty();
    }

    @Test
    void eachFeatureInTheTableOfDevicesNamesTestsThatRunWhereItSays() {
        String table = Page.read(Page.ROOT.resolve("docs/devices.md"));
        List<String> tests = sources("test").toList();

        assertThat(Page.matches(TABLE_ROW, table).stream().skip(1)).isNotEmpty().allSatisfy(row -> {
            String[] cells = row.split(" \\| ", -1);
            List<String> named = Page.matches(QUOTED_NAME, cells[3]).stream()
                    .map(name -> sourceOf(name, tests))
                    .toList();
            boolean runsOnKernel = named.stream().anyMatch(ON_KERNEL.asPredicate());

            assertThat(named).isNotEmpty();
            if (cells[2].startsWith("yes") || cells[2].equals("no")) {
                assertThat(runsOnKernel).isEqualTo(cells[2].startsWith("yes"));
            }
        });
    }

    private static String sourceOf(String className, List<String> sources) {
        return sources.stream()
                .filter(source -> source.contains("class " + className + " "))
                .findFirst()
                .orElseThrow(() -> new AssertionError("there is no test " + className));
    }

    /** Each "..." stands for an expression between two strings. */
    private static Pattern withAnyValues(String message) {
        return Pattern.compile(Stream.of(message.split("\\.\\.\\.", -1))
                .map(Pattern::quote)
                .collect(Collectors.joining("\"[^;\"]+\"")));
    }

    private static String withoutLayout(String code) {
        return code.replaceAll("\\s", "");
    }

    private static Stream<String> sources(String scope) {
        return Sources.in(scope).map(Page::read);
    }

    private static Stream<Link> links() {
        return Page.all().stream().flatMap(page -> page.relativeLinks().stream().map(target -> new Link(page, target)));
    }

    private record Link(Page page, String target) {
        Path file() {
            String name = target.replaceFirst("#.*", "");
            return name.isEmpty()
                    ? page.path()
                    : page.path().resolveSibling(name).normalize();
        }

        boolean resolves() {
            int hash = target.indexOf('#');
            return Files.exists(file())
                    && (hash < 0 || new Page(file()).anchors().contains(target.substring(hash + 1)));
        }
    }
}
