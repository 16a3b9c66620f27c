package io.verbflux.perf.internal.bench.compare;

import com.sun.management.UnixOperatingSystemMXBean;
import io.verbflux.BoundServer;
import io.verbflux.RdmaServer;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Transport;
import io.verbflux.perf.internal.bench.workload.BlockFetches;
import io.verbflux.perf.internal.bench.workload.FanIn;
import io.verbflux.perf.internal.bench.workload.Flood;
import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.bench.workload.PacedRoundTrips;
import io.verbflux.perf.internal.bench.workload.PingPong;
import io.verbflux.perf.internal.bench.workload.Scatter;
import io.verbflux.perf.internal.bench.workload.StalledPeers;
import io.verbflux.perf.internal.bench.workload.Transfers;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.operator.serve.ServiceServer;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Address;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.security.GeneralSecurityException;
import java.time.Duration;
import org.agrona.CloseHelper;

/** The code of {@code serve} and {@code bench}, unchanged, and a server of blocks. */
final class VerbfluxAdapter implements Adapter {
    private static final int READ_DEPTH = 16;

    /** The most that the embedded device and Soft-RoCE allow. JUCX has all its gets in flight. */
    private static final int BATCH_DEPTH = 128;

    private static final int STALLED_PEERS = 40;
    private static final int MANY_PEERS = 10_000;
    private static final Duration FIRST_BURST = Duration.ofNanos(500_000);
    private static final int FILES_PER_PEER = 2;
    private static final int OTHER_FILES = 500;

    private final Flood.Emitter emitter;
    private final int stalledPeers;
    private final boolean hasManyPeers;
    private final boolean isContiguous;

    VerbfluxAdapter(Implementation implementation) {
        stalledPeers = implementation == Implementation.VERBFLUX_BESIDE_STALLED ? STALLED_PEERS : 0;
        hasManyPeers = implementation == Implementation.VERBFLUX_MANY_PEERS;
        isContiguous = implementation == Implementation.VERBFLUX_CONTIGUOUS;
        emitter = switch (implementation) {
            case VERBFLUX_THREAD -> Flood.Emitter.SCHEDULER;
            case VERBFLUX_TRY_SEND -> Flood.Emitter.CALLER;
            default -> Flood.Emitter.LOOP;
        };
    }

    @Override
    public Responder respond(Trial trial) throws IOException, GeneralSecurityException {
        RdmaRuntime runtime = trial.settings().build();
        String host = LocalServer.host(runtime, trial.settings().provider());
        BoundServer server = trial.work() == Trial.Work.BLOCKS
                ? serveBlocks(runtime, host, trial.sizeBytes())
                : ServiceServer.bind(
                        runtime,
                        new Address(host, 0),
                        trial.work() == Trial.Work.SCATTER
                                ? new Scatter(trial.sizeBytes()).regionBytes()
                                : trial.sizeBytes(),
                        trial.conditions().tls().forVerbflux(false));
        return new Responder(new Address(host, server.port()).toString(), runtime);
    }

    @Override
    public Driver connect(Trial trial, String address)
            throws InterruptedException, IOException, GeneralSecurityException {
        RdmaRuntime runtime = trial.settings().build();
        ServiceClient client = new ServiceClient(
                runtime, Address.parse(address), trial.conditions().tls().forVerbflux(true));
        StalledPeers stalled = new StalledPeers(client, stalledPeers, trial.sizeBytes());
        int fanInPeers = hasManyPeers ? manyPeers() : 1;
        Workload workload = switch (trial.work()) {
            case LATENCY -> PingPong.on(client.open(Service.ECHO), trial.sizeBytes());
            case PACED ->
                PacedRoundTrips.on(
                        client.open(Service.ECHO),
                        trial.sizeBytes(),
                        trial.conditions().perSecond());
            case RATE -> new Flood(client.open(Service.COUNT), trial.sizeBytes(), emitter);
            case SCAN -> new Flood(client.open(Service.SCAN), trial.sizeBytes(), emitter);
            case READ -> Transfers.reads(client, runtime.allocate(trial.sizeBytes()), 1, READ_DEPTH);
            case SCATTER -> readBlocks(client, new Scatter(trial.sizeBytes()));
            case BLOCKS -> fetchBlocks(client, trial.sizeBytes());
            case FAN_IN -> fanIn(client, fanInPeers, trial.sizeBytes());
        };
        Workload checked = duration -> {
            Measurement measurement = workload.run(duration);
            stalled.requireStalled();
            return measurement;
        };
        return new Driver(
                client.provider() + "/" + client.wire() + (hasManyPeers ? ", " + fanInPeers + " peers" : ""),
                checked,
                () -> CloseHelper.closeAll(workload instanceof FanIn floods ? floods : null, stalled, client, runtime));
    }

    /** Every peer's first burst goes at once, and is slow. So those are over before any run. */
    private static FanIn fanIn(ServiceClient client, int peers, int sizeBytes) {
        FanIn floods = new FanIn(client, peers, Transport.RC, sizeBytes);
        floods.run(FIRST_BURST.multipliedBy(peers));
        return floods;
    }

    /** As many as the limit of open files allows. */
    private static int manyPeers() {
        long maxFiles =
                ((UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getMaxFileDescriptorCount();
        return (int) Math.min(MANY_PEERS, (maxFiles - OTHER_FILES) / FILES_PER_PEER);
    }

    private Workload readBlocks(ServiceClient client, Scatter scatter) {
        MemoryRegion local = client.runtime().allocate(scatter.regionBytes());
        return isContiguous
                ? Transfers.contiguous(client, local, scatter, BATCH_DEPTH)
                : Transfers.batches(client, local, scatter, BATCH_DEPTH);
    }

    private static BoundServer serveBlocks(RdmaRuntime runtime, String host, int sizeBytes) {
        NumberedMessage shared = new NumberedMessage(sizeBytes);
        return RdmaServer.create()
                .runOn(runtime)
                .host(host)
                .handle(client -> {
                    NumberedMessage block = shared.sibling();
                    return client.send(
                            client.receive(new MessageView()).map(request -> block.next()), NumberedMessage.ENCODER);
                })
                .bindNow();
    }

    private static Workload fetchBlocks(ServiceClient client, int sizeBytes) {
        return new BlockFetches(client.connectPeers(BlockFetches.CLIENTS, Transport.RC).stream()
                .map(connection -> PingPong.on(
                        connection,
                        BlockFetches.REQUEST_BYTES,
                        connection.receive(new BlockFetches.Verifier(sizeBytes)::verify)))
                .toList());
    }
}
