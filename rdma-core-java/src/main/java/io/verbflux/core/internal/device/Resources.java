package io.verbflux.core.internal.device;

import io.verbflux.core.Resource;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The record of a runtime's verbs objects. Any thread may call. */
public final class Resources {
    private final AtomicLong lastId = new AtomicLong();
    private final Map<Long, Resource> live = new ConcurrentSkipListMap<>();

    /** An id from the same sequence, for something that is not itself a verbs object. */
    public long nextId() {
        return lastId.incrementAndGet();
    }

    /** Describes an object. It is listed once {@link Entry#publish} is called. */
    public Entry describe(Resource.Kind kind, @Nullable Entry parent) {
        return new Entry(nextId(), kind, parent == null ? OptionalLong.empty() : OptionalLong.of(parent.id));
    }

    public List<Resource> snapshot() {
        return List.copyOf(live.values());
    }

    public Optional<Resource> find(long id) {
        return Optional.ofNullable(live.get(id));
    }

    /** One object's record. */
    public final class Entry implements Resource {
        private final long id;
        private final Kind kind;
        private final OptionalLong parentId;
        private final Map<String, String> attributes = new ConcurrentSkipListMap<>();
        private volatile String label = "";

        private Entry(long id, Kind kind, OptionalLong parentId) {
            this.id = id;
            this.kind = kind;
            this.parentId = parentId;
        }

        public Entry set(String key, Object value) {
            attributes.put(key, value.toString());
            return this;
        }

        public Entry publish() {
            live.put(id, this);
            return this;
        }

        /** Takes it off the list, given the result of destroying it. What could not be destroyed stays listed. */
        public void retire(int result) {
            if (result == 0) {
                live.remove(id);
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
        }

        @Override
        public String toString() {
            return kind + " " + id + " " + attributes;
        }
    }
}
