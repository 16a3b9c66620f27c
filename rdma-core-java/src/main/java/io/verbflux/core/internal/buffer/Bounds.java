package io.verbflux.core.internal.buffer;

import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/**
 * Checks a range of a buffer that may be anyone's, if {@code -Dagrona.disable.bounds.checks=true} stops the buffer from
 * doing it. Otherwise a call compiles to nothing.
 */
public final class Bounds {
    private Bounds() {}

    public static void checkRead(DirectBuffer in, int index, int length) {
        if (!DirectBuffer.SHOULD_BOUNDS_CHECK) {
            in.boundsCheck(index, length);
        }
    }

    public static void checkWrite(MutableDirectBuffer out, int index, int length) {
        if (!DirectBuffer.SHOULD_BOUNDS_CHECK && !out.isExpandable()) {
            out.boundsCheck(index, length);
        }
    }
}
