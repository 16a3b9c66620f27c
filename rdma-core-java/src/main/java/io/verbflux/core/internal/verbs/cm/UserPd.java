package io.verbflux.core.internal.verbs.cm;

import io.verbflux.core.ProtectionDomain;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.VerbsDevice;
import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;

/** A protection domain that a user created, and that user's hold on it. */
public final class UserPd implements ProtectionDomain, Control.Activity {
    private final Control control;
    private final Pd pd;
    private final AtomicBoolean closed = new AtomicBoolean();

    private UserPd(Control control, Pd pd) {
        this.control = control;
        this.pd = pd;
    }

    /** Waits for the control thread, which never waits for another. Any other thread may call. */
    public static ProtectionDomain create(Control control, VerbsDevice device, Resources resources) {
        // Binding an id makes librdmacm allocate its own domain now, and kernel ids rely on that one coming first.
        List<InetAddress> unused = device.addresses();
        CompletableFuture<ProtectionDomain> result = new CompletableFuture<>();
        control.executeUnlessClosed(
                () -> {
                    try {
                        UserPd created = new UserPd(control, new Pd(device, resources));
                        control.begin(created);
                        result.complete(created);
                    } catch (RuntimeException | Error e) {
                        result.completeExceptionally(e);
                    }
                },
                () -> result.completeExceptionally(RuntimeContext.closed()));
        try {
            return result.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    public static UserPd of(ProtectionDomain domain) {
        if (domain instanceof UserPd own) {
            return own;
        }
        throw new IllegalArgumentException(domain.getClass().getName()
                + " is not a protection domain of verbflux. Use Device.newProtectionDomain().");
    }

    /** Begins a server's or a client's use, which ends with {@link Pd#release}. The control thread calls. */
    public Pd retain(Control user) {
        if (user != control) {
            throw new IllegalArgumentException("the protection domain on " + device()
                    + " belongs to another runtime. Create it from the devices of the runtime that runOn names.");
        }
        if (closed.get()) {
            throw new IllegalStateException("the protection domain on " + device() + " is closed. Create another.");
        }
        return pd.retain();
    }

    /** For a use that has begun. The control thread calls. */
    public Pd on(VerbsDevice actual) {
        assert control.inControlThread();
        if (actual != device()) {
            throw new IllegalArgumentException(
                    "the protection domain belongs to " + device() + ", but the address leads to " + actual
                            + ". Use an address of the one, or a domain of the other.");
        }
        return pd;
    }

    @Override
    public VerbsDevice device() {
        return pd.device();
    }

    @Override
    public void abort() {
        close();
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            control.execute(() -> {
                pd.release();
                control.end(this);
            });
        }
    }

    @Override
    public String toString() {
        return "protection domain " + pd.resource().id() + " on " + device();
    }
}
