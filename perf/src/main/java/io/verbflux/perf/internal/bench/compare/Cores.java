package io.verbflux.perf.internal.bench.compare;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Where a row's processes run, among the cores that this process may use. */
enum Cores {
    ANY,
    /** All share the first two. */
    TWO,
    /** All share the first. */
    ONE,
    /** The responder has the first, and the driver the second. */
    ONE_EACH;

    static final int RESPONDER = 0;
    static final int DRIVER = 1;

    private static final String ALLOWED = "Cpus_allowed_list:";

    /** The words to put before the command of the {@link #RESPONDER} or the {@link #DRIVER}. */
    List<String> launcher(int side) throws IOException {
        return this == ANY ? List.of() : launcher(side, allowedList());
    }

    /** The same, for allowed cores in the kernel's notation, such as "0-3,8". */
    List<String> launcher(int side, String allowedList) throws IOException {
        List<Integer> allowed =
                Stream.of(allowedList.split(",")).flatMap(Cores::expand).toList();
        if (this == ONE_EACH && allowed.size() < 2) {
            throw new IOException("a core for each process takes 2 cores, and only core " + allowedList
                    + " is allowed: allow more, or leave out this row with --only");
        }
        List<Integer> chosen = switch (this) {
            case ANY -> allowed;
            case TWO -> allowed.stream().limit(2).toList();
            case ONE -> List.of(allowed.get(0));
            case ONE_EACH -> List.of(allowed.get(side));
        };
        return chosen.equals(allowed)
                ? List.of()
                : List.of("taskset", "-c", chosen.stream().map(String::valueOf).collect(Collectors.joining(",")));
    }

    private static Stream<Integer> expand(String range) {
        String[] ends = range.split("-", 2);
        return IntStream.rangeClosed(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]))
                .boxed();
    }

    private static String allowedList() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith(ALLOWED))
                .map(line -> line.substring(ALLOWED.length()).strip())
                .findFirst()
                .orElse("0-" + (Runtime.getRuntime().availableProcessors() - 1));
    }
}
