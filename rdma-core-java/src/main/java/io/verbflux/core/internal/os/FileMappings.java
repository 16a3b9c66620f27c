package io.verbflux.core.internal.os;

import java.io.BufferedReader;
import java.io.FileReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** Asks the kernel which memory maps a file. A buffer's class does not tell, as any library can wrap a mapping. */
public final class FileMappings {
    private static final int INODE_FIELD = 4;

    private FileMappings() {}

    /** Whether any of the range maps a file. If the kernel cannot be asked, the answer is the safe one: true. */
    public static boolean overlap(long address, long bytes) {
        // Each line is "start-end permissions offset device inode path", in the order of the addresses.
        try (BufferedReader maps = new BufferedReader(new FileReader("/proc/self/maps", StandardCharsets.ISO_8859_1))) {
            for (String line = maps.readLine(); line != null; line = maps.readLine()) {
                long end = Long.parseUnsignedLong(line, line.indexOf('-') + 1, line.indexOf(' '), 16);
                if (end > address && !line.split(" ", INODE_FIELD + 2)[INODE_FIELD].equals("0")) {
                    return true;
                }
                if (end >= address + bytes) {
                    return false;
                }
            }
            return true;
        } catch (IOException e) {
            return true;
        }
    }
}
