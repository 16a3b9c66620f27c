package io.verbflux.core.internal.verbs.queue;

import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.Facilities;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Gives each connection its device's protection domain and the least busy loop. Only the control thread calls. */
public final class Domains {
    private final Facilities facilities;
    private final Map<VerbsDevice, Pd> sharedPds = new HashMap<>();
    private final List<Domain> domains = new ArrayList<>();

    public Domains(Facilities facilities) {
        this.facilities = facilities;
    }

    /** Any thread may call. */
    public Facilities facilities() {
        return facilities;
    }

    /** {@code user} is told if the domain fails, and names the caller in {@link #release}. */
    public Domain acquire(VerbsDevice device, Consumer<String> user) {
        Pd pd = sharedPds.get(device);
        pd = pd == null || pd.isFreed() ? new Pd(device, facilities.resources()) : pd.retain();
        sharedPds.put(device, pd);
        try {
            return acquire(pd, user);
        } finally {
            pd.release();
        }
    }

    /** The same, on a protection domain that the caller holds. */
    Domain acquire(Pd pd, Consumer<String> user) {
        Domain domain = domainOf(pd, Collections.min(facilities.loops(), Comparator.comparingInt(this::load)));
        domain.users.add(user);
        return domain;
    }

    private int load(Loop loop) {
        return domains.stream()
                .filter(domain -> domain.loop() == loop)
                .mapToInt(domain -> domain.users.size())
                .sum();
    }

    private Domain domainOf(Pd pd, Loop loop) {
        for (Domain domain : domains) {
            if (domain.pd() == pd && domain.loop() == loop && !domain.hasFailed()) {
                return domain;
            }
        }
        Domain domain = new Domain(facilities, pd, loop);
        domains.add(domain);
        domain.start();
        return domain;
    }

    /** Runs {@code done} once all that only this user needed is gone. */
    public void release(Domain domain, Consumer<String> user, Runnable done) {
        domain.users.remove(user);
        if (domain.users.isEmpty()) {
            domains.remove(domain);
            domain.close(done);
        } else {
            done.run();
        }
    }
}
