package io.verbflux.core.internal.stream;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import org.agrona.DirectBuffer;
import org.agrona.LangUtil;
import org.jspecify.annotations.Nullable;

/**
 * Calls a sink in a way that the compiler cannot inline, so that it compiles the decoder and the subscriber on their own.
 * Inlined into a pump, they meet its limits, and a loop over a long message makes a call for each word.
 */
final class SeparateCall {
    /** The compiler would see through a final one. */
    @SuppressWarnings({"FieldCanBeFinal", "NonFinalStaticField"})
    private static MethodHandle onMessage = find();

    private SeparateCall() {}

    private static MethodHandle find() {
        MethodType type =
                MethodType.methodType(Throwable.class, Object.class, DirectBuffer.class, int.class, int.class);
        try {
            return MethodHandles.lookup().findVirtual(MessageSink.class, "onMessage", type);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    static @Nullable Throwable onMessage(MessageSink sink, Object origin, DirectBuffer in, int length) {
        try {
            return (Throwable) onMessage.invokeExact(sink, origin, in, 0, length);
        } catch (Throwable t) {
            LangUtil.rethrowUnchecked(t);
            return null;
        }
    }
}
