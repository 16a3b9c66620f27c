package io.verbflux.contract;

/** The variants on which a test runs, as far as the provider has them. */
public enum Coverage {
    /** RC alone, for behaviour that cannot depend on the transport. */
    ONCE,
    /** RC and XRC. */
    TRANSPORTS,
    /** RC, XRC, and each other kind of device and wire that the embedded device imitates. */
    DEVICES
}
