package io.verbflux.core.internal.rma;

/** The bounds check that local and remote regions share. */
public final class Ranges {
    private Ranges() {}

    public static boolean fits(long offset, long length, long size) {
        return offset >= 0 && length >= 0 && offset <= size - length;
    }

    /** {@code what} names the range, as in "a slice". */
    public static void check(String what, long offset, long length, long size) {
        if (!fits(offset, length, size)) {
            throw outOfBounds(what, offset, length, size);
        }
    }

    public static IllegalArgumentException outOfBounds(String what, long offset, long length, long size) {
        return new IllegalArgumentException(what + " of " + length + " bytes at offset " + offset
                + " is out of bounds: the region has " + size + " bytes.");
    }

    public static void requireRoom(long sourceBytes, long targetBytes) {
        if (sourceBytes > targetBytes) {
            throw new IllegalArgumentException("the target is too small: it has " + targetBytes
                    + " bytes, and the source has " + sourceBytes + ". Use a larger target, or slice the source.");
        }
    }
}
