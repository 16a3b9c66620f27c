package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.nio.LongBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.agrona.collections.Long2LongCounterMap;
import org.jspecify.annotations.Nullable;

/**
 * The grants whose end the peer has announced. It keeps new transfers off them, and tells the peer when the last
 * running transfer on each has ended. Only the loop calls.
 */
final class RevokedGrants {
    private final RecentIds revoked = new RecentIds();
    private final GrantNotices answers;

    /** Keeps a peer from choosing ids that collide in the table. */
    private final long salt = ThreadLocalRandom.current().nextLong();

    /** For each grant, how often the running transfers use it. */
    private final Long2LongCounterMap uses = new Long2LongCounterMap(0);

    private final Set<Long> unanswered = new HashSet<>();

    RevokedGrants(GrantNotices answers, List<Transfer> running) {
        this.answers = answers;
        running.forEach(this::onStarted);
    }

    /** Returns whether any of those grants is in use. */
    boolean onNotice(LongBuffer ids) {
        if (unanswered.size() + ids.remaining() > ControlFrame.MAX_UNANSWERED_IDS) {
            throw new ProtocolViolation(
                    "a REVOKE beyond the limit of " + ControlFrame.MAX_UNANSWERED_IDS + " unanswered");
        }
        int before = unanswered.size();
        while (ids.hasRemaining()) {
            long id = ids.get();
            if (id <= GrantIds.NONE || id >= 1L << GrantIds.BITS) {
                throw new ProtocolViolation("a REVOKE of the grant " + id + ", which cannot exist");
            }
            revoked.add(id);
            if (uses.get(id ^ salt) == 0 || !unanswered.add(id)) {
                answers.add(id);
            }
        }
        return unanswered.size() > before;
    }

    /** The first of the transfer's ranges that is of such a grant. */
    @Nullable
    RemoteRange findIn(Transfer transfer) {
        for (int i = 0; i < transfer.ranges(); i++) {
            if (isNextGrant(transfer, i) && revoked.contains(transfer.range(i).grantId())) {
                return transfer.range(i);
            }
        }
        return null;
    }

    private static boolean isNextGrant(Transfer transfer, int range) {
        return range == 0
                || transfer.range(range).grantId() != transfer.range(range - 1).grantId();
    }

    void onStarted(Transfer transfer) {
        count(transfer, 1);
    }

    void onEnded(Transfer transfer) {
        count(transfer, -1);
    }

    private void count(Transfer transfer, int change) {
        for (int i = 0; i < transfer.ranges(); i++) {
            long id = transfer.range(i).grantId();
            boolean isFree = isNextGrant(transfer, i) && uses.addAndGet(id ^ salt, change) == 0;
            if (isFree && !unanswered.isEmpty() && unanswered.remove(id)) {
                answers.add(id);
            }
        }
    }
}
