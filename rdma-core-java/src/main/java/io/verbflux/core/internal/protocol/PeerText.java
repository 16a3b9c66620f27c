package io.verbflux.core.internal.protocol;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Text that crosses the wire and ends up in logs and exceptions. */
public final class PeerText {
    public static final int MAX_BYTES = 1024;

    private PeerText() {}

    public static byte[] encode(String text, int maxBytes) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        return bytes.length <= maxBytes ? bytes : Arrays.copyOf(bytes, maxBytes);
    }

    public static String decode(byte[] bytes) {
        return escape(new String(bytes, StandardCharsets.UTF_8));
    }

    /** Spells out what could forge a log line or steer a terminal. */
    public static String escape(String text) {
        StringBuilder escaped = new StringBuilder(text.length());
        text.codePoints().forEach(c -> {
            switch (Character.getType(c)) {
                case Character.CONTROL, Character.FORMAT, Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR ->
                    escaped.append(String.format("\\u%04x", c));
                default -> escaped.appendCodePoint(c);
            }
        });
        return escaped.toString();
    }
}
