package io.verbflux.core.internal.counters;

import io.verbflux.core.Device;
import io.verbflux.core.Provider;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.jni.NativeNetlink;
import io.verbflux.core.internal.os.Errors;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The record of a runtime's verbs objects. Any thread may call. */
public final class Resources {
    private final AtomicLong lastId = new AtomicLong();
    private final AtomicLong version = new AtomicLong();
    private final Map<Long, Entry> live = new ConcurrentSkipListMap<>();
    private volatile LongConsumer watcher = id -> {};

    /** Tells the one watcher the id of each resource that comes, changes or goes, on the thread that does it. */
    public void watch(LongConsumer watcher) {
        this.watcher = watcher;
    }

    /** An id from the same sequence, for something that is not itself a verbs object. */
    public long nextId() {
        return lastId.incrementAndGet();
    }

    /** Describes an object. It is listed once {@link Entry#publish} is called. */
    public Entry describe(Resource.Kind kind, @Nullable Entry parent) {
        return new Entry(nextId(), kind, parent);
    }

    public List<Resource> snapshot() {
        return List.copyOf(live.values());
    }

    public Optional<Resource> find(long id) {
        return Optional.ofNullable(live.get(id));
    }

    /** By id, which is the order of creation. */
    List<Entry> entries(Resource.Kind kind) {
        return live.values().stream().filter(entry -> entry.kind == kind).toList();
    }

    /** Changes whenever a resource comes or goes. */
    long version() {
        return version.get();
    }

    /** One object's record. */
    public final class Entry implements Resource {
        private final long id;
        private final Kind kind;
        private final OptionalLong parentId;

        /** Copied for each change, as an immutable map is the smallest, and each connection has several entries. */
        private volatile Map<String, String> attributes = Map.of();

        private volatile String label = "";

        private final int creator = NativeNetlink.threadId();
        private volatile String kernelDevice;
        private volatile KernelIds.@Nullable Ends ends;
        private volatile long kernelId = -1;

        private Entry(long id, Kind kind, @Nullable Entry parent) {
            this.id = id;
            this.kind = kind;
            this.parentId = parent == null ? OptionalLong.empty() : OptionalLong.of(parent.id);
            this.kernelDevice = parent == null ? "" : parent.kernelDevice;
        }

        /** Says where it is. Those made from it are there too. */
        public Entry on(Device device) {
            kernelDevice = device.provider() == Provider.VERBS ? device.name() : "";
            return set("device", device);
        }

        /** For an id of the kernel's connection manager: the addresses that the kernel lists it by. */
        public void setEnds(InetSocketAddress local, @Nullable InetSocketAddress remote) {
            ends = new KernelIds.Ends(local, remote);
        }

        KernelIds.@Nullable Ends ends() {
            return ends;
        }

        String kernelDevice() {
            return kernelDevice;
        }

        int creator() {
            return creator;
        }

        void setKernelId(long found) {
            if (found >= 0) {
                kernelId = found;
            }
        }

        @Override
        public OptionalLong kernelId() {
            if (kernelId < 0 && (ends != null || !kernelDevice.isEmpty()) && live.containsKey(id)) {
                KernelIds.lookUp(Resources.this, this);
            }
            return kernelId < 0 ? OptionalLong.empty() : OptionalLong.of(kernelId);
        }

        public Entry set(String key, Object value) {
            synchronized (this) {
                Map<String, String> changed = new HashMap<>(attributes);
                changed.put(key, value.toString());
                attributes = Map.copyOf(changed);
            }
            watcher.accept(id);
            return this;
        }

        public Entry publish() {
            live.put(id, this);
            watcher.accept(id);
            version.incrementAndGet();
            return this;
        }

        /** Takes it off the list, given the result of destroying it. What could not be destroyed stays listed. */
        public void retire(int result) {
            if (result == 0) {
                live.remove(id);
                watcher.accept(id);
                version.incrementAndGet();
            } else {
                set("leaked", String.valueOf(Errors.of(-result, "destroy it").getMessage()));
                System.getLogger("io.verbflux").log(System.Logger.Level.WARNING, toString());
            }
        }

        @Override
        public long id() {
            return id;
        }

        @Override
        public Kind kind() {
            return kind;
        }

        @Override
        public OptionalLong parentId() {
            return parentId;
        }

        @Override
        public Map<String, String> attributes() {
            return Collections.unmodifiableMap(new TreeMap<>(attributes));
        }

        @Override
        public String label() {
            return label;
        }

        @Override
        public void label(String label) {
            this.label = Objects.requireNonNull(label, "label");
            watcher.accept(id);
        }

        @Override
        public String toString() {
            return kind + " " + id + " " + attributes();
        }
    }
}
