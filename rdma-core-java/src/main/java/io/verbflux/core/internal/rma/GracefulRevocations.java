package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.nio.LongBuffer;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Tells the peer of grants that are to end, and revokes each once it has answered or is late. Only the loop calls. */
final class GracefulRevocations {
    private record Pending(MemoryGrant grant, long deadlineNs) {}

    private final Timers timers;
    private final long timeoutNs;
    private final GrantNotices notices;
    private final Timers.Timer timer;

    /** By grant id, and in the order of their deadlines. */
    private final Map<Long, Pending> pending = new LinkedHashMap<>();

    /** They wait until fewer are unanswered, also once revoked if the peer could remember them. */
    private final Set<Long> unsent = new LinkedHashSet<>();

    private int unanswered;

    GracefulRevocations(Grants.Announcing announcing, Loop loop) {
        timers = loop.timers();
        timeoutNs = announcing.timeoutNs();
        notices = new GrantNotices(ControlFrame.REVOKE, announcing.sender(), loop);
        timer = timers.newTimer(this::revokeLateOnes);
    }

    void add(MemoryGrant grant) {
        if (pending.putIfAbsent(grant.id(), new Pending(grant, timers.nowNs() + timeoutNs)) == null) {
            unsent.add(grant.id());
            sendNotices();
            if (!timer.isRunning()) {
                timer.start(timeoutNs);
            }
        }
    }

    private void sendNotices() {
        for (Iterator<Long> ids = unsent.iterator();
                ids.hasNext() && unanswered < ControlFrame.MAX_UNANSWERED_IDS;
                unanswered++) {
            notices.add(ids.next());
            ids.remove();
        }
    }

    void onAnswers(LongBuffer ids) {
        if (ids.remaining() > unanswered) {
            throw new ProtocolViolation(
                    "a REVOKED for " + ids.remaining() + " grants, when " + unanswered + " were due");
        }
        unanswered -= ids.remaining();
        while (ids.hasRemaining()) {
            revoke(ids.get());
        }
        sendNotices();
    }

    private void revokeLateOnes() {
        while (!pending.isEmpty()) {
            Pending oldest = pending.values().iterator().next();
            long leftNs = oldest.deadlineNs() - timers.nowNs();
            if (leftNs > 0) {
                timer.start(leftNs);
                return;
            }
            revoke(oldest.grant().id());
        }
    }

    private void revoke(long grantId) {
        if (unsent.size() > RecentIds.BLOCKS) {
            unsent.remove(grantId);
        }
        Pending revoked = pending.remove(grantId);
        if (revoked != null) {
            revoked.grant().revoke();
        }
    }

    /** No answer can come any more. */
    void revokeAll() {
        timer.cancel();
        List.copyOf(pending.keySet()).forEach(this::revoke);
    }
}
