package io.verbflux.contract.environment;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.ChildJvm;
import io.verbflux.core.internal.buffer.CheckedAtomicBuffer;
import io.verbflux.core.internal.buffer.CodecBuffer;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.AtomicBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

/**
 * Calls every method of {@link AtomicBuffer} and its parents, in and out of bounds. With Agrona's checks off, verbflux's
 * buffers must do just what Agrona's do with them on. So an accessor that a new Agrona adds fails this test.
 */
class CheckedAccessorsTest {
    private static final int CAPACITY = 24;
    private static final int PADDING = 64;

    @Test
    void noAccessorIsLeftUnchecked() {
        assertThat(DirectBuffer.SHOULD_BOUNDS_CHECK).isTrue();
        List<String> expected = outcomes("", UnsafeBuffer::new);
        assertThat(expected).hasSizeGreaterThan(100);

        ChildJvm child =
                ChildJvm.start(List.of(), List.of(ChildJvm.ADD_OPENS, BoundsChecksOffTest.FLAG), Program.class);
        try {
            List<String> lines = child.awaitSuccess().lines().toList();
            for (String kind : List.of("region ", "codec ")) {
                assertThat(lines)
                        .containsAll(expected.stream().map(line -> kind + line).toList());
            }
        } finally {
            child.dispose();
        }
    }

    static final class Program {
        public static void main(String[] arguments) {
            assertThat(DirectBuffer.SHOULD_BOUNDS_CHECK).isFalse();
            outcomes("region ", CheckedAtomicBuffer::over).forEach(System.out::println);
            outcomes("codec ", memory -> {
                        UnsafeBuffer view = CodecBuffer.forDecoder();
                        view.wrap(memory);
                        return view;
                    })
                    .forEach(System.out::println);
        }
    }

    /** For each method that takes arguments, a hash of what all its calls returned, threw and wrote. */
    private static List<String> outcomes(String kind, Function<ByteBuffer, AtomicBuffer> viewOf) {
        return Stream.of(AtomicBuffer.class.getMethods())
                .filter(method -> method.getParameterCount() > 0 && !takesAnAddress(method))
                .sorted(Comparator.comparing(Method::toString))
                .map(method -> kind + method + " "
                        + combinations(method).stream()
                                .map(arguments -> call(method, arguments, viewOf))
                                .toList()
                                .hashCode())
                .toList();
    }

    /** No buffer can check {@code wrap(address, length)}. */
    private static boolean takesAnAddress(Method method) {
        return method.getParameterTypes()[0] == long.class;
    }

    private static String call(Method method, List<Supplier<?>> suppliers, Function<ByteBuffer, AtomicBuffer> viewOf) {
        ByteBuffer memory = padded();
        AtomicBuffer view = viewOf.apply(memory);
        Object[] arguments = suppliers.stream().map(Supplier::get).toArray();
        try {
            Object result = method.invoke(view, arguments);
            // Through the view, since a codec's buffer may have moved to a copy.
            byte[] content = new byte[method.getName().equals("wrap") ? 0 : CAPACITY];
            view.getBytes(0, content);
            return result + " " + view.capacity() + " " + Arrays.hashCode(content);
        } catch (InvocationTargetException e) {
            return e.getCause() instanceof IndexOutOfBoundsException
                    ? "out of bounds " + memory.hashCode()
                    : e.getCause().getClass().getName();
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
    }

    /** It has a string's length that does not fit, and a digit at its end. Overruns stay within the padding. */
    private static ByteBuffer padded() {
        byte[] array = new byte[CAPACITY + 2 * PADDING];
        ByteBuffer memory = ByteBuffer.wrap(array, PADDING, CAPACITY).slice().order(ByteOrder.nativeOrder());
        return memory.putInt(4, CAPACITY).put(CAPACITY - 1, (byte) '7');
    }

    private static List<List<Supplier<?>>> combinations(Method method) {
        List<List<Supplier<?>>> all = List.of(List.of());
        for (Class<?> type : method.getParameterTypes()) {
            List<List<Supplier<?>>> longer = new ArrayList<>();
            for (List<Supplier<?>> start : all) {
                for (Supplier<?> next : valuesOf(type)) {
                    longer.add(Stream.concat(start.stream(), Stream.of(next)).toList());
                }
            }
            all = longer;
        }
        return all;
    }

    private static List<Supplier<?>> valuesOf(Class<?> type) {
        if (type == byte[].class) {
            return List.of(() -> new byte[4]);
        } else if (type == ByteBuffer.class) {
            return List.of(CheckedAccessorsTest::padded);
        } else if (type == DirectBuffer.class || type == MutableDirectBuffer.class || type == Object.class) {
            return List.of(() -> new UnsafeBuffer(padded()));
        } else if (type == Appendable.class) {
            return List.of(StringBuilder::new);
        }
        List<?> constants = switch (type.getSimpleName()) {
            case "int" -> List.of(-1, 0, 1, 4, 12, 16, 17, 20, 21, 22, 23, 24, 25);
            case "long" -> List.of(0L, 12L, -12L, Long.MIN_VALUE, Long.MAX_VALUE);
            case "short" -> List.of((short) 1);
            case "char" -> List.of('c');
            case "byte" -> List.of((byte) 1);
            case "float" -> List.of(1f);
            case "double" -> List.of(1d);
            case "ByteOrder" -> List.of(ByteOrder.nativeOrder());
            case "String", "CharSequence" -> Arrays.asList("", "abcd", "\u20ac", null);
            default -> throw new AssertionError("give this test values of " + type);
        };
        return constants.stream().<Supplier<?>>map(constant -> () -> constant).toList();
    }
}
