package io.verbflux.core.internal.datagram;

import io.verbflux.core.internal.runtime.RuntimeSettings;

/** The settings of an endpoint. Each {@code with} checks its argument. A {@code sourceQpn} of 0 means none. */
public record DatagramOptions(String host, int port, int sourceQpn) {
    public static final DatagramOptions DEFAULT = new DatagramOptions(RuntimeSettings.DEFAULT_HOST, 0, 0);

    /** 0 and 1 are the fabric's management queue pairs, and the last number means multicast. */
    private static final int MIN_QPN = 2;

    private static final int MAX_QPN = 0xFFFFFE;

    public DatagramOptions withHost(String value) {
        return new DatagramOptions(RuntimeSettings.checkHost(value), port, sourceQpn);
    }

    public DatagramOptions withPort(int value) {
        RuntimeSettings.checkPort(value, 0);
        return new DatagramOptions(host, value, sourceQpn);
    }

    public DatagramOptions withSourceQpn(int value) {
        RuntimeSettings.checkRange("sourceQpn", value, MIN_QPN, MAX_QPN);
        return new DatagramOptions(host, port, value);
    }

    boolean onlySends() {
        return sourceQpn != 0;
    }
}
