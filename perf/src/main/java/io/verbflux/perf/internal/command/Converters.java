package io.verbflux.perf.internal.command;

import io.verbflux.perf.internal.text.Sizes;
import java.util.function.Function;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Turns the text of an option into its value. */
public final class Converters {
    private Converters() {}

    /** The parser's {@link IllegalArgumentException} becomes a usage error with the same message. */
    public static <T> ITypeConverter<T> of(Function<String, T> parser) {
        return text -> {
            try {
                return parser.apply(text);
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException(e.getMessage());
            }
        };
    }

    public static int parseCount(String text) {
        if (!text.matches("\\d{1,9}")) {
            throw new IllegalArgumentException("'" + text + "' is not a count: write a whole number such as 16");
        }
        return Integer.parseInt(text);
    }

    /** For options that are a number of bytes. */
    public static final class Size implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) throws Exception {
            return of(Sizes::parse).convert(text);
        }
    }
}
