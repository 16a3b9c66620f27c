package io.verbflux.perf.internal.protocol;

import com.google.gson.Gson;
import com.google.gson.JsonParseException;
import io.verbflux.core.Codec;
import io.verbflux.core.Codecs;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.jspecify.annotations.Nullable;

/** A codec for control messages, which are never on a measured path. */
public final class Json<T> implements Codec<T> {
    private static final int MAX_BYTES = 4096;
    private static final Gson GSON = new Gson();

    private final Class<T> type;

    public Json(Class<T> type) {
        this.type = type;
    }

    public String format(T value) {
        return GSON.toJson(value);
    }

    public T parse(String text) {
        try {
            T value = GSON.fromJson(text, type);
            if (value == null) {
                throw new JsonParseException("empty");
            }
            return value;
        } catch (JsonParseException e) {
            throw unexpected(text.length(), e);
        }
    }

    @Override
    public int maxLength(T value) {
        return Codecs.utf8().maxLength(format(value));
    }

    @Override
    public int encode(T value, MutableDirectBuffer out, int offset) {
        return Codecs.utf8().encode(format(value), out, offset);
    }

    @Override
    public T decode(DirectBuffer in, int offset, int length) {
        if (length > MAX_BYTES) {
            throw unexpected(length, null);
        }
        return parse(Codecs.utf8().decode(in, offset, length));
    }

    private IllegalArgumentException unexpected(int length, @Nullable Throwable cause) {
        return new IllegalArgumentException(
                "expected a " + type.getSimpleName() + " but got " + length
                        + " other bytes: run the same version of the verbflux command on both sides",
                cause);
    }
}
