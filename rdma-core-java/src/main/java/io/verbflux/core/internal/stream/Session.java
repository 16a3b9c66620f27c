package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_CONTROL;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.ChunkPool;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.StreamCredits;
import java.util.Arrays;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * One end of a connection, as a state machine: frames go in through {@link #onFrame}, and come out of {@link #pump}.
 * Only the loop calls, unless a method says otherwise.
 */
public final class Session implements Protocol {
    private final Host host;
    private final Lifecycle lifecycle;
    private final NegotiatedParams params;
    private final Credits credits;
    private final DirectDispatcher ownDispatcher;
    private final ReceiveStream[] receiveStreams;
    private final SendStream[] sendStreams;
    private final SendStream ownStream;
    private final StreamCredits ownCredits;
    private final ControlFrames controlFrames;
    private final Ending ending;

    private int nextStream;

    /**
     * Sets up a session that has sent nothing yet.
     *
     * @param queuePools the surplus of each of this end's receive queues
     * @param inboxes on a server, the dispatchers of the streams after stream 0
     */
    public Session(
            Host host,
            Lifecycle lifecycle,
            NegotiatedParams params,
            CreditPool[] queuePools,
            BufferBudget budget,
            ChunkPool pool,
            List<Dispatcher> inboxes) {
        this.host = host;
        this.lifecycle = lifecycle;
        this.params = params;
        credits = new Credits(params, queuePools, budget.windows());
        ownDispatcher = new DirectDispatcher(host);
        receiveStreams = new ReceiveStream[params.receiveStreams()];
        for (int i = 0; i < receiveStreams.length; i++) {
            Dispatcher dispatcher = i == 0 ? ownDispatcher : inboxes.get(i - 1);
            receiveStreams[i] =
                    new ReceiveStream(host, dispatcher, credits.inWindow(i), pool, budget, params.maxMessageBytes());
        }
        sendStreams = new SendStream[params.sendStreams()];
        Arrays.setAll(sendStreams, i -> new SendStream(i, host, credits, pool, params));
        ownStream = sendStreams[0];
        ownCredits = credits.streamCredits(0);
        controlFrames = new ControlFrames(host, credits, params.payloadBytes(), this::onControlFrame);
        ending = new Ending(
                host,
                lifecycle,
                new ReceiveStreams(receiveStreams),
                new SendStreams(sendStreams),
                controlFrames,
                ownDispatcher);
    }

    @Override
    public SendStream sendStream(int stream) {
        return sendStreams[stream];
    }

    @Override
    public DirectDispatcher messages() {
        return ownDispatcher;
    }

    @Override
    public Ending ending() {
        return ending;
    }

    @Override
    public void hello(byte[] token) {
        lifecycle.reach(ConnectionState.ADMITTING);
        controlFrames.add(ControlFrame.HELLO, token);
        host.wake();
    }

    @Override
    public boolean welcome(InboxTable inboxTable) {
        if (lifecycle.isClosingOrDrained()) {
            return false;
        }
        lifecycle.reach(ConnectionState.OPEN);
        controlFrames.add(ControlFrame.WELCOME, inboxTable.encode());
        host.wake();
        return true;
    }

    @Override
    public boolean isHelloDone() {
        return lifecycle.hasReached(ConnectionState.ADMITTING);
    }

    private boolean isAdmitted() {
        return lifecycle.hasReached(ConnectionState.OPEN);
    }

    @Override
    public void onFrame(UnsafeBuffer frame, int offset, int length, int queueIndex) {
        int tags = credits.accept(frame, offset, queueIndex);
        int type = FrameDescriptor.typeOf(tags);
        if (type == TYPE_CONTROL) {
            controlFrames.onFrame(frame, offset, length);
        } else if (type == TYPE_MESSAGES || type == TYPE_FRAGMENT) {
            if (!isAdmitted() || ending.peerHasEnded()) {
                throw new ProtocolViolation(isAdmitted() ? "a message after its last" : "a message before admission");
            }
            ReceiveStream stream = receiveStreams[FrameDescriptor.streamOf(tags)];
            if (type == TYPE_MESSAGES) {
                stream.onMessages(frame, offset + HEADER_BYTES, length - HEADER_BYTES);
            } else {
                int messageBytes = frame.getInt(offset + ARGUMENT_OFFSET);
                stream.onFragment(frame, offset + HEADER_BYTES, length - HEADER_BYTES, messageBytes);
            }
        }
    }

    private void onControlFrame(ControlFrame controlFrame, byte[] body) {
        if (controlFrame == ControlFrame.HELLO && !params.client() && !isHelloDone()) {
            lifecycle.reach(ConnectionState.ADMITTING);
            host.onHello(body);
        } else if (controlFrame == ControlFrame.WELCOME && params.client() && !isAdmitted() && !ending.peerHasEnded()) {
            InboxTable inboxTable = InboxTable.decode(body, params.peer().inboxes());
            lifecycle.reach(ConnectionState.OPEN);
            host.onWelcome(inboxTable);
        } else if (controlFrame == ControlFrame.END && isAdmitted()) {
            ending.onPeerEnd(body);
        } else if (controlFrame == ControlFrame.SHUTDOWN && isAdmitted() && body.length == 1) {
            ending.onPeerShutdown(body[0]);
        } else if (controlFrame == ControlFrame.PROGRESS && isAdmitted() && body.length == 1) {
            ending.onPeerProgress(body[0]);
        } else if (controlFrame == ControlFrame.CLOSE) {
            ending.onPeerClose(body);
        } else {
            throw new ProtocolViolation("a " + controlFrame + " out of turn");
        }
    }

    @Override
    public void pump() {
        for (ReceiveStream stream : receiveStreams) {
            stream.drain();
        }
        ending.dropUnwantedInput();
        if (lifecycle.hasReached(ConnectionState.DRAINED)) {
            for (int stream = 0; stream < receiveStreams.length; stream++) {
                credits.inWindow(stream).close();
            }
            return;
        }
        credits.refresh();
        if (controlFrames.send() && isAdmitted()) {
            stepStreams();
        }
        for (SendStream stream : sendStreams) {
            stream.completeSends();
        }
        ending.advance();
        if (credits.hasDues()) {
            sendGrants();
        }
    }

    @Override
    public boolean sendShortAnswer() {
        return ownStream.holdsLittle()
                && isAdmitted()
                && controlFrames.isEmpty()
                && !ownCredits.owesEcho()
                && ownStream.tryPost();
    }

    private void stepStreams() {
        long postedBefore = host.posted();
        for (int steps = 0, idle = 0; idle < sendStreams.length; ) {
            if (steps == STEPS_PER_PUMP || host.posted() - postedBefore >= FRAMES_PER_PUMP) {
                host.wake();
                return;
            }
            // A stream that waits only for a send buffer keeps its turn, or one stream could take them all.
            int stream = nextStream + idle;
            stream -= stream < sendStreams.length ? 0 : sendStreams.length;
            if (sendStreams[stream].step(idle == sendStreams.length - 1)) {
                nextStream = stream + 1;
                steps++;
                idle = 0;
            } else {
                idle++;
            }
        }
    }

    private void sendGrants() {
        int stream;
        while ((stream = credits.dueAck()) >= 0 && host.hasRoom()) {
            credits.stampAck(host.claim(), stream);
            host.post(0, HEADER_BYTES);
        }
        while ((stream = credits.dueUpdate()) >= 0 && host.hasRoom()) {
            credits.stampUpdate(host.claim(), stream);
            sendStreams[stream].noteWindow();
            host.post(credits.streamCredits(stream).queueIndex(), HEADER_BYTES);
        }
    }

    @Override
    public boolean isBorrowing() {
        for (int stream = 0; stream < sendStreams.length; stream++) {
            if (credits.streamCredits(stream).isBorrowing(sendStreams[stream].hasBacklog())) {
                return !lifecycle.hasReached(ConnectionState.DRAINED);
            }
        }
        return false;
    }

    @Override
    public void checkIdle() {
        for (int stream = 0; stream < sendStreams.length; stream++) {
            credits.checkIdle(stream, sendStreams[stream].hasBacklog());
        }
    }

    @Override
    public int checkMidMessage() {
        int silentChecks = 0;
        for (ReceiveStream stream : receiveStreams) {
            silentChecks = Math.max(silentChecks, stream.checkMidMessage());
        }
        return silentChecks;
    }

    @Override
    public void trimIfUnused() {
        for (SendStream stream : sendStreams) {
            stream.trimIfUnused();
        }
    }

    @Override
    public void closeReceiveQueues() {
        credits.closeReceiveQueues();
    }

    @Override
    public void sample(Sample sample) {
        int receiveCredits = Integer.MAX_VALUE;
        int window = Integer.MAX_VALUE;
        for (int stream = 0; stream < sendStreams.length; stream++) {
            sendStreams[stream].sample(sample);
            receiveCredits =
                    Math.min(receiveCredits, credits.streamCredits(stream).receiveCredits());
            window = Math.min(window, credits.streamCredits(stream).window());
        }
        sample.add(Counter.LINK_CREDITS, receiveCredits);
        sample.add(Counter.WINDOW, window);
        for (ReceiveStream stream : receiveStreams) {
            stream.sample(sample);
        }
    }

    @Override
    public boolean holdsMessages() {
        return !Arrays.stream(receiveStreams).allMatch(ReceiveStream::isEmpty);
    }

    @Override
    public void leaveBudget() {
        for (ReceiveStream stream : receiveStreams) {
            stream.leaveBudget();
        }
    }
}
