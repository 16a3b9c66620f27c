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
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * Gives each connection its device's protection domain and the least busy of the runtime's loops, or else one loop that
 * a transport drives. Only the control thread calls.
 */
public final class LoopAllocator {
    private final RuntimeContext context;
    private final Map<VerbsDevice, Pd> sharedPds;

    /** The runtime's own loops and, for as long as they run, those of transports. */
    private final List<Loop> allLoops;

    private final List<Loop> choices;
    private final List<LoopResources> allocated = new ArrayList<>();

    /** How many of the resources that it has made are not gone yet. */
    private int unclosed;

    private boolean isRetired;

    public LoopAllocator(RuntimeContext context) {
        this(context, new HashMap<>(), new CopyOnWriteArrayList<>(context.loops()), context.loops());
    }

    private LoopAllocator(
            RuntimeContext context, Map<VerbsDevice, Pd> sharedPds, List<Loop> allLoops, List<Loop> choices) {
        this.context = context;
        this.sharedPds = sharedPds;
        this.allLoops = allLoops;
        this.choices = choices;
    }

    /** One that only ever chooses that loop, which is not the runtime's. Any thread may call. */
    public LoopAllocator forDrivenLoop(Loop loop) {
        allLoops.add(loop);
        return new LoopAllocator(context, sharedPds, allLoops, List.of(loop));
    }

    /** For such a one: stops its loop once its connections are gone. Any thread may call. */
    public void retire() {
        Runnable retire = () -> {
            isRetired = true;
            stopIfRetired();
        };
        if (!context.control().tryExecute(retire)) {
            choices.forEach(Loop::stop);
        }
    }

    private void stopIfRetired() {
        if (isRetired && unclosed == 0) {
            allLoops.removeAll(choices);
            choices.forEach(Loop::stop);
        }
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
        if (isRetired) {
            throw new IllegalStateException("its event loop has been shut down.");
        }
        LoopResources loopResources = resourcesOf(pd, Collections.min(choices, Comparator.comparingInt(this::load)));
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
        LoopResources loopResources = new LoopResources(context, pd, loop, allLoops.indexOf(loop), allLoops.size());
        unclosed++;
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
            loopResources.close(() -> {
                unclosed--;
                done.run();
                stopIfRetired();
            });
        } else {
            done.run();
        }
    }
}
