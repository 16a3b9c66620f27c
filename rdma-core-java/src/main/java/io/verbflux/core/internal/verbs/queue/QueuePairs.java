package io.verbflux.core.internal.verbs.queue;

import io.verbflux.core.internal.verbs.cm.CmId;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * One connection's queue pairs: one on RC, two on XRC. The connection manager's ids are of type RC also on XRC, which
 * works because the kernel ignores the attributes of the half that such a queue pair lacks. Only the control thread calls.
 */
final class QueuePairs {
    private final LoopResources loopResources;
    private final int sendSlots;
    private final long resourceId;
    private final Consumer<String> onFailure;
    private final List<QueuePair> queuePairs = new ArrayList<>();
    private int unfinished;

    QueuePairs(LoopResources loopResources, int sendSlots, long resourceId, Consumer<String> onFailure) {
        this.loopResources = loopResources;
        this.sendSlots = sendSlots;
        this.resourceId = resourceId;
        this.onFailure = onFailure;
    }

    /** Takes over the id, if it succeeds. */
    QueuePair add(CmId id, int type, long srq, int receives) {
        assert loopResources.context().control().inControlThread();
        QueuePair queuePair = new QueuePair(loopResources, id, type, srq, sendSlots, receives, resourceId, onFailure);
        queuePairs.add(queuePair);
        return queuePair;
    }

    boolean isEmpty() {
        return queuePairs.isEmpty();
    }

    /** Disconnects and fails them, and waits for nothing. */
    void disconnect() {
        queuePairs.forEach(queuePair -> queuePair.quiesce(() -> {}));
    }

    /** Disconnects and fails them. {@code then} runs on the loop, after their last completions. */
    void quiesce(Runnable then) {
        forEachQueuePair(QueuePair::quiesce, then);
    }

    /** {@code then} runs on the loop, once they are gone and the completion queue was drained again. */
    void destroy(Runnable then) {
        forEachQueuePair(QueuePair::destroy, then);
    }

    /**
     * Starts the step on each. When all have finished it, drains their completions and runs {@code then} on the loop.
     */
    private void forEachQueuePair(BiConsumer<QueuePair, Runnable> step, Runnable then) {
        unfinished = queuePairs.size() + 1;
        Runnable onFinished = () -> {
            if (--unfinished == 0) {
                loopResources.afterDrain(then);
            }
        };
        queuePairs.forEach(queuePair -> step.accept(queuePair, onFinished));
        onFinished.run();
    }
}
