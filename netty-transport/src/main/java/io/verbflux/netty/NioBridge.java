package io.verbflux.netty;

import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoEvent;
import io.netty.channel.nio.NioIoHandle;
import io.netty.channel.nio.NioIoOps;
import io.verbflux.core.internal.eventloop.Tasks;
import java.io.IOException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.agrona.CloseHelper;

/**
 * Serves the NIO channels of an event loop, such as those of Netty's DNS resolver. A thread of its own waits until they
 * are ready, and then for the loop to have handled them. Only the loop calls.
 */
final class NioBridge {
    private final Selector selector = Selector.open();
    private final Executor loop;
    private final Thread thread = new Thread(this::select, "verbflux-netty-selector");
    private final Set<Registration> registrations = new HashSet<>();

    NioBridge(Executor loop) throws IOException {
        this.loop = loop;
        thread.setDaemon(true);
        thread.start();
    }

    IoRegistration register(NioIoHandle handle) throws IOException {
        Registration registration = new Registration(handle);
        registrations.add(registration);
        handle.registered();
        return registration;
    }

    private void select() {
        try {
            while (true) {
                List<Runnable> events = new ArrayList<>();
                selector.select(key -> events.add(eventOf(key)));
                if (!events.isEmpty()) {
                    CompletableFuture.runAsync(() -> events.forEach(Tasks::run), loop)
                            .get();
                }
            }
        } catch (ClosedSelectorException | InterruptedException | RejectedExecutionException shutDown) {
            // Its loop has ended.
        } catch (IOException | ExecutionException e) {
            Tasks.report(e);
            loop.execute(this::closeChannels);
        }
    }

    private static Runnable eventOf(SelectionKey key) {
        try {
            NioIoOps ready = NioIoOps.valueOf(key.readyOps());
            return () -> ((Registration) key.attachment()).onReady(ready);
        } catch (CancelledKeyException closed) {
            return () -> {};
        }
    }

    void closeChannels() {
        List.copyOf(registrations).forEach(registration -> CloseHelper.quietClose(registration.handle));
    }

    void close() {
        CloseHelper.quietClose(selector);
        thread.interrupt();
    }

    private final class Registration implements IoRegistration {
        private final NioIoHandle handle;
        private final SelectionKey key;

        Registration(NioIoHandle handle) throws IOException {
            this.handle = handle;
            key = handle.selectableChannel().register(selector, 0, this);
        }

        /** It may have lost interest since. */
        void onReady(NioIoOps ready) {
            int ops = isValid() ? ready.value() & key.interestOps() : 0;
            if (ops != 0) {
                handle.handle(this, (NioIoEvent) () -> NioIoOps.valueOf(ops));
            }
        }

        @Override
        @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
        public <T> T attachment() {
            return (T) key;
        }

        @Override
        public long submit(IoOps ops) {
            if (!isValid()) {
                return -1;
            }
            key.interestOps(((NioIoOps) ops).value());
            selector.wakeup();
            return key.interestOps();
        }

        @Override
        public boolean isValid() {
            return key.isValid();
        }

        /** A closed socket keeps its descriptor until the selector has seen this. */
        @Override
        public boolean cancel() {
            if (!registrations.remove(this)) {
                return false;
            }
            key.cancel();
            selector.wakeup();
            handle.unregistered();
            return true;
        }
    }
}
