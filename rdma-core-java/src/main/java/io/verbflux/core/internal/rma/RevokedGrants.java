package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.nio.LongBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.agrona.collections.LongHashSet;
import org.jspecify.annotations.Nullable;

/**
 * The grants whose end the peer has announced. It keeps new transfers off them, and tells the peer when the last
 * running transfer on each has ended. Only the loop calls.
 */
final class RevokedGrants {
    private final RecentIds revoked = new RecentIds();
    private final GrantNotices answers;

    /** For each grant that is not answered yet, how many running transfers use it. */
    private final Map<Long, Integer> users = new HashMap<>();

    /** The grants that each of those transfers holds up. */
    private final Map<Transfer, Set<Long>> held = new HashMap<>();

    RevokedGrants(GrantNotices answers) {
        this.answers = answers;
    }

    void onNotice(LongBuffer ids, List<Transfer> running) {
        if (users.size() + ids.remaining() > ControlFrame.MAX_UNANSWERED_IDS) {
            throw new ProtocolViolation(
                    "a REVOKE beyond the limit of " + ControlFrame.MAX_UNANSWERED_IDS + " unanswered");
        }
        LongHashSet noticed = new LongHashSet();
        while (ids.hasRemaining()) {
            long id = ids.get();
            if (id <= GrantIds.NONE || id >= 1L << GrantIds.BITS) {
                throw new ProtocolViolation("a REVOKE of the grant " + id + ", which cannot exist");
            }
            revoked.add(id);
            if (users.containsKey(id) || !noticed.add(id)) {
                answers.add(id); // a repeated notice, which the owner must not wait for
            }
        }
        for (Transfer transfer : running) {
            for (int i = 0; i < transfer.ranges(); i++) {
                long id = transfer.range(i).grantId();
                if (noticed.contains(id)
                        && held.computeIfAbsent(transfer, unused -> new HashSet<>())
                                .add(id)) {
                    users.merge(id, 1, Integer::sum);
                }
            }
        }
        noticed.stream().filter(id -> !users.containsKey(id)).forEach(answers::add);
    }

    /** The first of the transfer's ranges that is of such a grant. */
    @Nullable
    RemoteRange findIn(Transfer transfer) {
        for (int i = 0; i < transfer.ranges(); i++) {
            if (revoked.contains(transfer.range(i).grantId())) {
                return transfer.range(i);
            }
        }
        return null;
    }

    /** Whether the peer waits for that transfer to end. */
    boolean isAwaited(Transfer transfer) {
        return !held.isEmpty() && held.containsKey(transfer);
    }

    void onEnded(Transfer transfer) {
        if (isAwaited(transfer)) {
            for (Long id : Objects.requireNonNull(held.remove(transfer))) {
                if (users.computeIfPresent(id, (unused, count) -> count == 1 ? null : count - 1) == null) {
                    answers.add(id);
                }
            }
        }
    }
}
