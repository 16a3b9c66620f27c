package io.verbflux.perf.internal.bench.compare;

import io.verbflux.BoundServer;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.bench.workload.Flood;
import io.verbflux.perf.internal.bench.workload.PingPong;
import io.verbflux.perf.internal.bench.workload.Transfers;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.operator.serve.ServiceServer;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Address;
import org.agrona.CloseHelper;

/** The code of {@code serve} and {@code bench}, unchanged. */
final class VerbfluxAdapter implements Adapter {
    private static final int READ_DEPTH = 16;

    private final Flood.Emitter emitter;

    VerbfluxAdapter(Implementation implementation) {
        emitter = switch (implementation) {
            case VERBFLUX_THREAD -> Flood.Emitter.SCHEDULER;
            case VERBFLUX_TRY_SEND -> Flood.Emitter.CALLER;
            default -> Flood.Emitter.LOOP;
        };
    }

    @Override
    public Responder respond(Trial trial) {
        RdmaRuntime runtime = trial.settings().build();
        String host = LocalServer.host(runtime, trial.settings().provider());
        BoundServer server = ServiceServer.bind(runtime, new Address(host, 0), trial.sizeBytes());
        return new Responder(new Address(host, server.port()).toString(), runtime);
    }

    @Override
    public Driver connect(Trial trial, String address) {
        RdmaRuntime runtime = trial.settings().build();
        ServiceClient client = new ServiceClient(runtime, Address.parse(address));
        Workload workload = switch (trial.work()) {
            case LATENCY -> PingPong.on(client.open(Service.ECHO), trial.sizeBytes());
            case RATE -> new Flood(client.open(Service.COUNT), trial.sizeBytes(), emitter);
            case READ -> Transfers.reads(client, runtime.allocate(trial.sizeBytes()), 1, READ_DEPTH);
        };
        return new Driver(
                client.provider() + "/" + client.wire(), workload, () -> CloseHelper.closeAll(client, runtime));
    }
}
