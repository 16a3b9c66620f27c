package io.verbflux.contract;

import io.verbflux.core.Encoder;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;
import org.agrona.MutableDirectBuffer;

/** Encoders that are watched, or that misbehave. */
public final class Encoders {
    private Encoders() {}

    /** Calls {@code observer} at the start of each {@code encode}. */
    public static <T> Encoder<T> observed(Encoder<T> delegate, Consumer<T> observer) {
        return of(delegate::maxLength, (value, out, offset) -> {
            observer.accept(value);
            return delegate.encode(value, out, offset);
        });
    }

    public static <T> Encoder<T> of(ToIntFunction<T> maxLength, Body<T> body) {
        return new Encoder<>() {
            @Override
            public int maxLength(T value) {
                return maxLength.applyAsInt(value);
            }

            @Override
            public int encode(T value, MutableDirectBuffer out, int offset) {
                return body.encode(value, out, offset);
            }
        };
    }

    public interface Body<T> {
        int encode(T value, MutableDirectBuffer out, int offset);
    }
}
