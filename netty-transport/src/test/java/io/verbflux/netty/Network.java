package io.verbflux.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.EventLoopGroup;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import io.netty.util.ResourceLeakDetector;
import io.netty.util.internal.logging.InternalLoggerFactory;
import io.netty.util.internal.logging.JdkLoggerFactory;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.logging.Logger;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * The runtime and the groups of one test class. Afterwards, it asserts that no verbs resource is left, and that Netty's
 * paranoid leak detector has been silent.
 */
final class Network implements BeforeAllCallback, AfterAllCallback {
    static final String HOST = System.getProperty("verbflux.test.host", "127.0.0.1");
    static final boolean ON_KERNEL = "verbs".equals(System.getProperty("verbflux.provider"));
    static final Duration LIMIT = Duration.ofSeconds(ON_KERNEL ? 120 : 30);

    private static final Logger LEAKS = Logger.getLogger(ResourceLeakDetector.class.getName());

    static {
        InternalLoggerFactory.setDefaultFactory(JdkLoggerFactory.INSTANCE);
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
    }

    private final List<String> leaks = new CopyOnWriteArrayList<>();
    private int users;

    RdmaRuntime runtime;
    EventLoopGroup boss;
    EventLoopGroup workers;

    static Provider provider() {
        return ON_KERNEL ? Provider.VERBS : Provider.EMBEDDED;
    }

    /** For {@link #HOST}, and its own issuer. */
    static X509Bundle certificate() throws Exception {
        return new CertificateBuilder()
                .subject("CN=test")
                .addSanIpAddress(HOST)
                .addSanDnsName("localhost")
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
    }

    static void await(String what, BooleanSupplier condition) {
        long deadlineNs = System.nanoTime() + LIMIT.toNanos();
        while (!condition.getAsBoolean()) {
            assertThat(deadlineNs - System.nanoTime())
                    .as("the time left until %s", what)
                    .isPositive();
            LockSupport.parkNanos(1_000_000);
        }
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        open();
    }

    @Override
    public void afterAll(ExtensionContext context) {
        close();
    }

    void open() {
        if (users++ == 0) {
            LEAKS.setFilter(entry -> leaks.add(entry.getMessage()));
            runtime = RdmaRuntime.builder().provider(provider()).loops(1).build();
            boss = new RdmaEventLoopGroup(1, runtime);
            workers = new RdmaEventLoopGroup(ON_KERNEL ? 1 : 2, runtime);
        }
    }

    void close() {
        if (--users > 0) {
            return;
        }
        try {
            shutDown(boss);
            shutDown(workers);
            await("no resource is left", () -> runtime.resources().isEmpty());
            // It reports what has been collected when it next tracks a buffer.
            System.gc();
            LockSupport.parkNanos(20_000_000);
            ByteBufAllocator.DEFAULT.buffer().release();
            assertThat(leaks).noneMatch(line -> line.startsWith("LEAK"));
        } finally {
            runtime.close();
        }
    }

    static void shutDown(EventLoopGroup group) {
        assertThat(group.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(LIMIT.toMillis()))
                .isTrue();
    }

    ServerBootstrap server() {
        return new ServerBootstrap().group(boss, workers).channel(RdmaServerSocketChannel.class);
    }

    Bootstrap client() {
        return new Bootstrap().group(workers).channel(RdmaSocketChannel.class);
    }
}
