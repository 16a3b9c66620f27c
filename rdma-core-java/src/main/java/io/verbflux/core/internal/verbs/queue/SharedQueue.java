package io.verbflux.core.internal.verbs.queue;

import io.verbflux.core.Resource;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.verbs.PinnedBudget;
import io.verbflux.core.internal.verbs.cm.AsyncEvents;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;

/** A shared receive queue, basic or XRC, that lives as long as connections use it. Only the control thread calls. */
final class SharedQueue {
    private final RuntimeContext context;
    private final PinnedBudget.Charged object;
    private final Resources.Entry resource;
    private final AsyncEvents.Subscription events;
    private final boolean xrc;
    private final ReceiveQueue buffers;
    int users;

    /** With {@code xrcd} 0, it is a basic one. */
    SharedQueue(LoopResources loopResources, long xrcd) {
        context = loopResources.context();
        xrc = xrcd != 0;
        int entries = loopResources.sizing().srqEntries();
        object = context.pinned()
                .create(
                        loopResources.pd().device(),
                        Sizing.sharedQueueBytes(entries),
                        "create a shared receive queue of " + entries + " entries",
                        () -> NativeVerbs.createSrq(loopResources.pd().handle(), entries, xrcd, loopResources.cq()));
        resource = context.resources()
                .describe(Resource.Kind.SHARED_RECEIVE_QUEUE, loopResources.pd().resource())
                .set("type", xrc ? "xrc" : "basic")
                .set("entries", entries)
                .publish();
        events = loopResources.failOn(object.handle(), NativeVerbs.EVENT_SRQ_ERROR, "a shared receive queue failed");
        buffers = ReceiveQueue.shared(loopResources, object.handle(), xrc, resource);
    }

    long handle() {
        return object.handle();
    }

    ReceiveQueue buffers() {
        return buffers;
    }

    /** What an XRC sender names it by. */
    int number() {
        return xrc ? (int) Errors.check(NativeVerbs.srqNumber(handle()), "read the number of an XRC queue") : 0;
    }

    /** The loop must have stopped posting to it. */
    void destroy() {
        assert context.control().inControlThread();
        events.cancel();
        resource.retire(NativeVerbs.destroySrq(handle()));
        context.pinned().refund(object.bytes());
    }
}
