package io.verbflux.core.internal.rma;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The transfers of a connection that have started and not ended. Keeping one allocates nothing. Only the loop calls. */
final class RunningTransfers {
    private @Nullable Transfer newest;

    boolean isEmpty() {
        return newest == null;
    }

    void add(Transfer transfer) {
        transfer.previous = newest;
        if (newest != null) {
            newest.next = transfer;
        }
        newest = transfer;
    }

    void remove(Transfer transfer) {
        if (transfer.previous != null) {
            transfer.previous.next = transfer.next;
        }
        if (transfer.next == null) {
            newest = transfer.previous;
        } else {
            transfer.next.previous = transfer.previous;
        }
        transfer.previous = null;
        transfer.next = null;
    }

    /** A copy, with the newest first. */
    List<Transfer> toList() {
        List<Transfer> all = new ArrayList<>();
        for (Transfer transfer = newest; transfer != null; transfer = transfer.previous) {
            all.add(transfer);
        }
        return all;
    }
}
