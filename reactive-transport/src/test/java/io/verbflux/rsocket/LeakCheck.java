package io.verbflux.rsocket;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.util.ResourceLeakDetector;
import io.netty.util.ResourceLeakDetector.Level;
import io.verbflux.contract.Await;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Runs each test with Netty's leak detector at paranoid, and fails it if the detector reports a buffer. */
final class LeakCheck implements BeforeEachCallback, AfterEachCallback {
    private final List<String> reports = new CopyOnWriteArrayList<>();
    private Level before;

    @Override
    public void beforeEach(ExtensionContext context) {
        before = ResourceLeakDetector.getLevel();
        ResourceLeakDetector.setLevel(Level.PARANOID);
        reports.clear();
        ByteBufUtil.setLeakListener((type, records) -> reports.add(records));
    }

    @Override
    public void afterEach(ExtensionContext context) {
        try {
            // Once the second collection's references are queued, all of the first's are.
            collect();
            collect();
            // The detector looks for leaks when a buffer is allocated.
            ByteBufAllocator.DEFAULT.heapBuffer(1).release();
            assertThat(reports).as("leaked buffers").isEmpty();
        } finally {
            ByteBufUtil.setLeakListener(null);
            ResourceLeakDetector.setLevel(before);
        }
    }

    private static void collect() {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Reference<Object> garbage = new WeakReference<>(new Object(), queue);
        System.gc();
        Await.until("garbage is collected", () -> garbage.equals(queue.poll()));
    }
}
