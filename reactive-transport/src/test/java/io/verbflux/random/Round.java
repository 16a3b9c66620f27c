package io.verbflux.random;

import io.verbflux.Grant;
import io.verbflux.RdmaConnection;
import io.verbflux.core.RdmaException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.agrona.concurrent.AtomicBuffer;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;

/** Makes random calls, subscribes to what they return, and notes what no documentation allows. Any thread may call. */
final class Round {
    private final Stock stock = new Stock();
    private final Set<Watcher> pending = ConcurrentHashMap.newKeySet();
    private final Queue<Throwable> faults = new ConcurrentLinkedQueue<>();
    private final AtomicInteger callsUnderWay = new AtomicInteger();
    private final Set<String> succeeded;
    private final Random forCallbacks;
    private volatile boolean stopped;

    /** The name of each method that works is added to {@code succeeded}. */
    Round(long seed, Set<String> succeeded) {
        this.forCallbacks = new Random(seed);
        this.succeeded = succeeded;
    }

    Stock stock() {
        return stock;
    }

    Queue<Throwable> faults() {
        return faults;
    }

    UserCode userCode() {
        return new UserCode(stock, this::meddle, forCallbacks);
    }

    void step(Random random) {
        callsUnderWay.incrementAndGet();
        try {
            if (stopped) {
                return;
            }
            switch (random.nextInt(40)) {
                case 0 -> pending.stream().findAny().ifPresent(Watcher::abandon);
                case 1, 2 -> pending.forEach(watcher -> watcher.request(1));
                case 3 ->
                    stock.any(ByteBuffer.class, random).duplicate().clear().get();
                case 4 -> stock.any(AtomicBuffer.class, random).putByte(0, (byte) 1);
                default -> call(Api.any(random), random);
            }
        } catch (Stock.Missing | BufferUnderflowException | IndexOutOfBoundsException expected) {
            // There is nothing to call it on yet, or the view is of an empty slice.
        } catch (Throwable t) {
            faults.add(t);
        } finally {
            callsUnderWay.decrementAndGet();
        }
    }

    /** Returns whether the last call has returned. */
    boolean stop() {
        stopped = true;
        return callsUnderWay.get() == 0;
    }

    /** The calls whose results have not ended though they have all the demand that they could want. */
    List<String> unfinished() {
        pending.forEach(Watcher::requestUnbounded);
        return pending.stream().map(watcher -> watcher.name).toList();
    }

    private void meddle() {
        if (forCallbacks.nextInt(4) == 0) {
            step(forCallbacks);
        }
    }

    private void call(Method method, Random random) throws IllegalAccessException {
        Arguments arguments = new Arguments(stock, userCode(), random);
        Object receiver = arguments.receiver(method);
        Object[] values = arguments.of(method, receiver);
        String name = Api.name(method);
        try {
            Object result = method.invoke(receiver, values);
            if (result instanceof CompletionStage<?> stage) {
                result = Mono.fromCompletionStage(stage);
            }
            if (result instanceof Publisher<?> publisher) {
                Watcher watcher = new Watcher(name, receiver, random.nextInt(16));
                pending.add(watcher);
                publisher.subscribe(watcher);
                if (random.nextInt(16) == 0) {
                    watcher.dispose();
                }
            } else {
                succeeded.add(name);
                keep(result);
            }
        } catch (InvocationTargetException e) {
            judge(name, e.getCause());
        } catch (RuntimeException e) {
            faults.add(new AssertionError("subscribing to " + name + " threw", e));
        }
    }

    private void keep(Object result) {
        if (result instanceof List<?> list) {
            list.forEach(this::keep);
        } else if (result instanceof Optional<?> optional) {
            optional.ifPresent(this::keep);
        } else if (result != null) {
            stock.keep(result);
        }
    }

    void judge(String what, Throwable failure) {
        boolean documented = failure instanceof RdmaException
                || failure instanceof UserCode.Mishap
                || failure.getClass() == IllegalArgumentException.class
                || failure.getClass() == IllegalStateException.class;
        if (!documented || failure.getMessage() == null) {
            faults.add(new AssertionError(what + " failed in a way that is not documented", failure));
        }
    }

    private final class Watcher extends BaseSubscriber<Object> {
        private final String name;
        private final Object receiver;
        private final int manner;

        Watcher(String name, Object receiver, int manner) {
            this.name = name;
            this.receiver = receiver;
            this.manner = manner;
        }

        /** One that is not yet subscribed gets no last signal. */
        void abandon() {
            dispose();
            pending.remove(this);
        }

        @Override
        protected void hookOnSubscribe(Subscription subscription) {
            if (manner > 0) {
                request(manner < 4 ? manner : Long.MAX_VALUE);
            }
        }

        @Override
        protected void hookOnNext(Object value) {
            succeeded.add(name);
            keep(value);
            if (value instanceof Grant grant) {
                stock.keepGrant((RdmaConnection) receiver, grant);
            }
            meddle();
            if (manner == 4) {
                cancel();
            }
        }

        @Override
        protected void hookOnComplete() {
            succeeded.add(name);
        }

        @Override
        protected void hookOnError(Throwable failure) {
            judge(name, failure);
        }

        @Override
        protected void hookFinally(SignalType type) {
            pending.remove(this);
            meddle();
        }
    }
}
