package io.verbflux.core.internal.connection;

import io.verbflux.core.Provider;
import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import io.verbflux.core.internal.verbs.cm.UserPd;
import java.lang.System.Logger.Level;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** One port, listened on through every provider that has its address. Only the control thread calls. */
final class ListeningPort {
    /** Providers number their ports apart, so one's free port may be taken in the other. */
    private static final int TRIES_FOR_ANY_PORT = 32;

    private static final long RETRY_NS = TimeUnit.MILLISECONDS.toNanos(200);

    private final RuntimeContext context;
    private final Options options;
    private final CmId.Owner owner;
    private final List<CmId> ids = new ArrayList<>();

    /** For the providers that are waiting to listen again. */
    private final Map<Provider, Timers.Timer> retries = new EnumMap<>(Provider.class);

    ListeningPort(RuntimeContext context, Options options, CmId.Owner owner) {
        this.options = options;
        this.context = context;
        this.owner = owner;
    }

    /** Listens on the first of the addresses that this host has, and returns it with its port. */
    InetSocketAddress open(List<InetAddress> hosts) {
        assert context.control().inControlThread();
        try {
            for (InetAddress host : hosts) {
                InetSocketAddress address = new InetSocketAddress(host, options.port());
                int result = listenOnFreePort(address);
                if (result == 0) {
                    return new InetSocketAddress(host, ids.get(0).localAddress().getPort());
                } else if (!Addresses.isAbsent(-result)) {
                    throw failure(-result, address);
                }
            }
            throw new RdmaException(
                    "cannot listen on " + Addresses.text(options.host(), options.port())
                            + ": no device of this provider has that address. Use one that Device.addresses() lists, or 0.0.0.0 or :: for all.");
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    private int listenOnFreePort(InetSocketAddress address) {
        int tries = address.getPort() == 0 ? TRIES_FOR_ANY_PORT : 1;
        int result;
        do {
            close();
            result = listenOnAll(address);
        } while (result == -NativeOs.EADDRINUSE && --tries > 0);
        return result;
    }

    private int listenOnAll(InetSocketAddress wanted) {
        boolean auto = options.mayFallBack(context.devices());
        InetSocketAddress address = wanted;
        String whyNotVerbs = context.devices().whyNoVerbs();
        for (Provider provider : options.providers(context.devices())) {
            boolean optional = auto && provider == Provider.VERBS;
            // The kernel's connection manager takes a loopback address for a wildcard, and would listen on every card.
            boolean absent = provider == Provider.VERBS && wanted.getAddress().isLoopbackAddress();
            int result = absent ? -NativeOs.ENODEV : listen(provider, address);
            if (result == 0) {
                address = new InetSocketAddress(
                        wanted.getAddress(), ids.get(0).localAddress().getPort());
            } else if (optional && result != -NativeOs.EADDRINUSE && !Errors.isShortage(-result)) {
                whyNotVerbs = "no RDMA device has the server's address";
            } else if (result == -NativeOs.EADDRINUSE && !ids.isEmpty() && hasIwarp()) {
                ProviderLog.once("listening through verbs alone: iWARP shares its ports with TCP");
                return 0;
            } else {
                return result;
            }
        }
        if (auto) {
            ProviderLog.once("listening through "
                    + (ids.size() > 1 ? "verbs and the embedded device" : "the embedded device alone: " + whyNotVerbs));
        }
        return 0;
    }

    private boolean hasIwarp() {
        return context.devices().all().stream().anyMatch(VerbsDevice::isIwarp);
    }

    /** iWARP drops the IPv4 clients of a listener on {@code ::}, so those get one of their own. */
    private int listen(Provider provider, InetSocketAddress address) {
        InetAddress host = address.getAddress();
        boolean splits =
                provider == Provider.VERBS && host instanceof Inet6Address && host.isAnyLocalAddress() && hasIwarp();
        int result = listen(provider, address, splits);
        if (result != 0 || !splits) {
            return result;
        }
        CmId first = ids.get(ids.size() - 1);
        result = listen(
                provider, new InetSocketAddress("0.0.0.0", first.localAddress().getPort()), true);
        if (result != 0) {
            close(first);
        }
        return result;
    }

    private int listen(Provider provider, InetSocketAddress address, boolean ownFamilyOnly) {
        CmId id = context.manager().newId(provider, owner);
        ids.add(id);
        id.setTrafficClass(options.trafficClass());
        int result = id.listen(address, ownFamilyOnly);
        UserPd pd = options.pd();
        if (result != 0) {
            close(id);
        } else if (pd != null && id.hasDevice()) {
            pd.on(id.device());
        }
        return result;
    }

    private static RdmaException failure(int errno, InetSocketAddress address) {
        String what = "listen on " + Addresses.text(address);
        String why = switch (errno) {
            case NativeOs.EADDRINUSE ->
                "port " + address.getPort()
                        + " is in use. Stop what holds it, choose another, or use 0 for any free one.";
            case NativeOs.EACCES -> "ports below 1024 need CAP_NET_BIND_SERVICE. Choose a higher one.";
            default -> "";
        };
        return why.isEmpty() ? Errors.of(errno, what) : new RdmaException("cannot " + what + ": " + why);
    }

    /** The id's address has moved to another port, as when a bond fails over, and the id has stayed behind. */
    void listenAgain(CmId stale) {
        InetSocketAddress address = stale.localAddress();
        close(stale);
        tryAgain(stale.provider(), address, Level.WARNING);
    }

    private void tryAgain(Provider provider, InetSocketAddress address, Level level) {
        retries.remove(provider);
        try {
            int result = listen(provider, address);
            if (result != 0) {
                throw failure(-result, address);
            }
            Tasks.LOG.log(
                    Level.INFO, "listening on " + Addresses.text(address) + " again, after it moved to another port");
        } catch (RuntimeException e) {
            ids.stream().filter(id -> id.provider() == provider).toList().forEach(this::close);
            Tasks.LOG.log(
                    level,
                    "the server's address has moved to another port, and it keeps trying there: " + e.getMessage());
            retries.put(
                    provider,
                    context.control().timers().schedule(RETRY_NS, () -> tryAgain(provider, address, Level.DEBUG)));
        }
    }

    /** Stops listening through one provider, whose device is going away. Returns whether another is left. */
    boolean close(CmId id) {
        assert context.control().inControlThread();
        ids.remove(id);
        id.destroy();
        return !ids.isEmpty() || !retries.isEmpty();
    }

    void close() {
        assert context.control().inControlThread();
        ids.forEach(CmId::destroy);
        ids.clear();
        retries.values().forEach(Timers.Timer::cancel);
        retries.clear();
    }
}
