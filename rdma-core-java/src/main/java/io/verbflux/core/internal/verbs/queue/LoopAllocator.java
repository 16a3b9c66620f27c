package io.verbflux.core.internal.verbs.queue;

import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Gives each connection its device's protection domain and the least busy loop. Only the control thread calls. */
public final class LoopAllocator {
    private final RuntimeContext context;
    private final Map<VerbsDevice, Pd> sharedPds = new HashMap<>();
    private final List<LoopResources> allocated = new ArrayList<>();

    public LoopAllocator(RuntimeContext context) {
        this.context = context;
    }

    /** Any thread may call. */
    public RuntimeContext context() {
        return context;
    }

    /** {@code user} is told if the shared resources fail, and names the caller in {@link #release}. */
    public LoopResources acquire(VerbsDevice device, Consumer<String> user) {
        assert context.control().inControlThread();
        Pd pd = sharedPds.get(device);
        pd = pd == null || pd.isFreed() ? new Pd(device, context.resources()) : pd.retain();
        sharedPds.put(device, pd);
        try {
            return acquire(pd, user);
        } finally {
            pd.release();
        }
    }

    /** The same, on a protection domain that the caller holds. */
    LoopResources acquire(Pd pd, Consumer<String> user) {
        assert context.control().inControlThread();
        LoopResources loopResources =
                resourcesOf(pd, Collections.min(context.loops(), Comparator.comparingInt(this::load)));
        loopResources.users.add(user);
        return loopResources;
    }

    private int load(Loop loop) {
        return allocated.stream()
                .filter(loopResources -> loopResources.loop() == loop)
                .mapToInt(loopResources -> loopResources.users.size())
                .sum();
    }

    private LoopResources resourcesOf(Pd pd, Loop loop) {
        for (LoopResources loopResources : allocated) {
            if (loopResources.pd() == pd && loopResources.loop() == loop && !loopResources.hasFailed()) {
                return loopResources;
            }
        }
        LoopResources loopResources = new LoopResources(context, pd, loop);
        allocated.add(loopResources);
        loopResources.start();
        return loopResources;
    }

    /** Runs {@code done} once all that only this user needed is gone. */
    public void release(LoopResources loopResources, Consumer<String> user, Runnable done) {
        assert context.control().inControlThread();
        loopResources.users.remove(user);
        if (loopResources.users.isEmpty()) {
            allocated.remove(loopResources);
            loopResources.close(done);
        } else {
            done.run();
        }
    }
}
