package io.verbflux.perf.internal.command;

import io.verbflux.perf.internal.text.Text;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;

/** An option that lists some constants by the names that are printed for them. */
public final class Choices {
    private Choices() {}

    /** Returns the named constants in their own order, or all if none is named. */
    public static <E extends Enum<E>> Set<E> of(CommandSpec command, String option, List<String> names, Set<E> all) {
        Set<E> chosen = EnumSet.copyOf(all);
        if (!names.isEmpty()) {
            chosen.clear();
        }
        for (String name : names) {
            chosen.add(all.stream()
                    .filter(constant -> Text.name(constant).equalsIgnoreCase(name))
                    .findFirst()
                    .orElseThrow(() -> new ParameterException(
                            command.commandLine(),
                            option + " takes " + all.stream().map(Text::name).collect(Collectors.joining(", "))
                                    + ", not '" + name + "'")));
        }
        return chosen;
    }
}
