package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Idle;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.operator.serve.ServiceServer;
import io.verbflux.perf.internal.process.RuntimeSettings;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Address;
import org.agrona.CloseHelper;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * A stream with a flyweight codec, for JMH's gc profiler. Both ends are in this JVM, so that the profiler counts the
 * sender's and the receiver's allocations. One operation is one message.
 */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls connect().
public class AllocationBenchmark {
    private static final int MESSAGES = 1 << 18;

    @Param("64")
    int sizeBytes;

    @Param("AUTO")
    Provider provider;

    @Param("ADAPTIVE")
    Idle idle;

    @Param("1")
    int loops;

    private RdmaRuntime runtime;
    private ServiceClient client;
    private RdmaConnection connection;
    private NumberedMessage message;

    @Setup
    public void connect() {
        runtime = new RuntimeSettings(provider, idle, loops).build();
        String host = LocalServer.host(runtime, provider);
        client = new ServiceClient(
                runtime,
                new Address(
                        host,
                        ServiceServer.bind(runtime, new Address(host, 0), 0).port()));
        connection = client.open(Service.COUNT);
        message = new NumberedMessage(sizeBytes);
    }

    /** Also fails the benchmark if a message went astray. */
    @TearDown
    public void disconnect() {
        try {
            Measurement.of(ServiceClient.ask(connection, Counts.CODEC));
        } finally {
            CloseHelper.closeAll(client, runtime);
        }
    }

    @Benchmark
    @OperationsPerInvocation(MESSAGES)
    public void send() {
        connection.send(message.repeat(MESSAGES), NumberedMessage.ENCODER).block();
    }

    @Benchmark
    @OperationsPerInvocation(MESSAGES)
    public void trySend() {
        for (int i = 0; i < MESSAGES; i++) {
            ServiceClient.trySendUntilTaken(connection, message.next());
        }
    }
}
