package io.verbflux.contract;

import io.verbflux.core.Feature;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Transport;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A transport on a kind of device. {@code -Dverbflux.test.variants=XRC,TCP_WIRE} runs every test on just the named
 * ones.
 */
public enum Variant {
    RC(Transport.RC, Map.of()),
    XRC(Transport.XRC, Map.of()),
    PRIVATE_QUEUES(Transport.RC, Map.of("srq", 0L)),
    IWARP(Transport.RC, Map.of("iwarp", 1L)),
    TCP_WIRE(Transport.RC, Map.of("wire_tcp", 1L)),
    /** It runs only when it is named. */
    TLS(Transport.RC, Map.of());

    private final Transport transport;

    @SuppressWarnings("ImmutableEnumChecker") // Map.of is immutable.
    private final Map<String, Long> switches;

    Variant(Transport transport, Map<String, Long> switches) {
        this.transport = transport;
        this.switches = switches;
    }

    public static List<Variant> covering(Coverage coverage) {
        String named = System.getProperty("verbflux.test.variants", "");
        Stream<Variant> variants = named.isEmpty()
                ? Stream.of(values()).filter(variant -> variant.belongsTo(coverage))
                : Stream.of(named.split(",", -1)).map(Variant::valueOf);
        return variants.limit(coverage == Coverage.ONCE ? 1 : Long.MAX_VALUE).toList();
    }

    public Transport transport() {
        return transport;
    }

    public void applySwitches() {
        switches.forEach(EmbeddedSettings::set);
    }

    private boolean belongsTo(Coverage coverage) {
        if (!switches.isEmpty()) {
            return coverage == Coverage.DEVICES && !Features.isCard();
        }
        return this == RC || (this == XRC && XrcSupport.SUPPORTED);
    }

    private static final class XrcSupport {
        static final boolean SUPPORTED = ask();

        private static boolean ask() {
            try (RdmaRuntime runtime =
                    RdmaRuntime.builder().provider(Testbed.provider()).loops(1).build()) {
                return runtime.devices().stream().allMatch(device -> device.supports(Feature.XRC));
            }
        }
    }
}
