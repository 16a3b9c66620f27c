package io.verbflux.blockhound.internal;

import reactor.blockhound.BlockHound;
import reactor.blockhound.integration.BlockHoundIntegration;

/** Tells BlockHound which of verbflux's own calls to allow. None of them runs a user's callback. */
public final class VerbfluxBlockHoundIntegration implements BlockHoundIntegration {
    private static final String CORE = "io.verbflux.core.internal.";

    /** For the service loader. */
    public VerbfluxBlockHoundIntegration() {}

    @Override
    public void applyTo(BlockHound.Builder builder) {
        builder.allowBlockingCallsInside(CORE + "eventloop.Backoff", "pause");
        builder.allowBlockingCallsInside(CORE + "eventloop.SafeLogger", "log");
        // For a program's own call of RdmaRuntime.shared(), which blocks once, as loading a class does.
        builder.allowBlockingCallsInside(CORE + "runtime.Engine", "startShared");
    }
}
