package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_SIGNAL;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.ChunkPool;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.Directory;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.Lender;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.Purse;
import io.verbflux.core.internal.protocol.Signal;
import io.verbflux.core.internal.protocol.Terms;
import java.util.Arrays;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * One end of a connection, as a state machine: frames go in through {@link #onFrame}, and come out of {@link #pump}.
 * Only the loop calls, unless a method says otherwise.
 */
public final class Session implements Protocol {
    private final Host host;
    private final Terms terms;
    private final Credits credits;
    private final Mailbox mailbox;
    private final InLane[] inLanes;
    private final OutLane[] outLanes;
    private final OutLane ownLane;
    private final Purse ownPurse;
    private final Signals signals;
    private final Ending ending;
    private boolean greeted;
    private boolean admitted;
    private int nextLane;

    /**
     * Sets up a session that has sent nothing yet.
     *
     * @param linkLenders the surplus of each of this end's receive queues
     * @param inboxes on a server, the outlets of the lanes after lane 0
     */
    public Session(
            Host host, Terms terms, Lender[] linkLenders, BufferBudget budget, ChunkPool pool, List<Outlet> inboxes) {
        this.host = host;
        this.terms = terms;
        credits = new Credits(terms, linkLenders, budget.windows());
        mailbox = new Mailbox(host);
        inLanes = new InLane[terms.inLanes()];
        for (int i = 0; i < inLanes.length; i++) {
            Outlet outlet = i == 0 ? mailbox : inboxes.get(i - 1);
            inLanes[i] = new InLane(host, outlet, credits.inWindow(i), pool, budget, terms.maxMessageBytes());
        }
        outLanes = new OutLane[terms.outLanes()];
        Arrays.setAll(outLanes, i -> new OutLane(i, host, credits, pool, terms));
        ownLane = outLanes[0];
        ownPurse = credits.purse(0);
        signals = new Signals(host, credits, terms.payloadBytes(), this::onSignal);
        ending = new Ending(host, new InLanes(inLanes), new OutLanes(outLanes), signals, mailbox);
    }

    @Override
    public OutLane outLane(int lane) {
        return outLanes[lane];
    }

    @Override
    public Mailbox messages() {
        return mailbox;
    }

    @Override
    public Ending ending() {
        return ending;
    }

    @Override
    public void hello(byte[] token) {
        greeted = true;
        signals.add(Signal.HELLO, token);
        host.wake();
    }

    @Override
    public boolean welcome(Directory directory) {
        if (ending.hasBegun()) {
            return false;
        }
        admitted = true;
        ending.onAdmitted();
        signals.add(Signal.WELCOME, directory.encode());
        host.wake();
        return true;
    }

    @Override
    public boolean isGreeted() {
        return greeted;
    }

    @Override
    public void onFrame(UnsafeBuffer frame, int offset, int length, int link) {
        int tags = credits.accept(frame, offset, link);
        int type = FrameDescriptor.typeOf(tags);
        if (type == TYPE_SIGNAL) {
            signals.onFrame(frame, offset, length);
        } else if (type == TYPE_MESSAGES || type == TYPE_FRAGMENT) {
            if (!admitted || ending.peerHasEnded()) {
                throw new ProtocolViolation(admitted ? "a message after its last" : "a message before admission");
            }
            InLane lane = inLanes[FrameDescriptor.laneOf(tags)];
            if (type == TYPE_MESSAGES) {
                lane.onMessages(frame, offset + HEADER_BYTES, length - HEADER_BYTES);
            } else {
                int messageBytes = frame.getInt(offset + ARGUMENT_OFFSET);
                lane.onFragment(frame, offset + HEADER_BYTES, length - HEADER_BYTES, messageBytes);
            }
        }
    }

    private void onSignal(Signal signal, byte[] body) {
        if (signal == Signal.HELLO && !terms.client() && !greeted) {
            greeted = true;
            host.onHello(body);
        } else if (signal == Signal.WELCOME && terms.client() && !admitted && !ending.peerHasEnded()) {
            Directory directory = Directory.decode(body, terms.peer().inboxes());
            admitted = true;
            ending.onAdmitted();
            host.onWelcome(directory);
        } else if (signal == Signal.END && admitted) {
            ending.onPeerEnd(body);
        } else if (signal == Signal.SHUTDOWN && admitted && body.length == 1) {
            ending.onPeerShutdown(body[0]);
        } else if (signal == Signal.PROGRESS && admitted && body.length == 1) {
            ending.onPeerProgress(body[0]);
        } else if (signal == Signal.CLOSE) {
            ending.onPeerClose(body);
        } else {
            throw new ProtocolViolation("a " + signal + " out of turn");
        }
    }

    @Override
    public void pump() {
        for (InLane lane : inLanes) {
            lane.drain();
        }
        ending.dropUnwantedInput();
        if (ending.isFinished()) {
            for (int lane = 0; lane < inLanes.length; lane++) {
                credits.inWindow(lane).close();
            }
            return;
        }
        credits.refresh();
        if (signals.send() && admitted) {
            stepLanes();
        }
        for (OutLane lane : outLanes) {
            lane.completeSends();
        }
        ending.advance();
        if (credits.hasDues()) {
            sendGrants();
        }
    }

    @Override
    public boolean sendShortAnswer() {
        return ownLane.holdsLittle() && admitted && signals.isEmpty() && !ownPurse.owesEcho() && ownLane.tryPost();
    }

    private void stepLanes() {
        long postedBefore = host.posted();
        for (int steps = 0, idle = 0; idle < outLanes.length; ) {
            if (steps == STEPS_PER_PUMP || host.posted() - postedBefore >= FRAMES_PER_PUMP) {
                host.wake();
                return;
            }
            // A lane that waits only for a send buffer keeps its turn, or one lane could take them all.
            int lane = nextLane + idle;
            lane -= lane < outLanes.length ? 0 : outLanes.length;
            if (outLanes[lane].step(idle == outLanes.length - 1)) {
                nextLane = lane + 1;
                steps++;
                idle = 0;
            } else {
                idle++;
            }
        }
    }

    private void sendGrants() {
        int lane;
        while ((lane = credits.dueAck()) >= 0 && host.hasRoom()) {
            credits.stampAck(host.claim(), lane);
            host.post(0, HEADER_BYTES);
        }
        while ((lane = credits.dueUpdate()) >= 0 && host.hasRoom()) {
            credits.stampUpdate(host.claim(), lane);
            outLanes[lane].noteWindow();
            host.post(credits.purse(lane).link(), HEADER_BYTES);
        }
    }

    @Override
    public boolean isBorrowing() {
        for (int lane = 0; lane < outLanes.length; lane++) {
            if (credits.purse(lane).isBorrowing(outLanes[lane].hasBacklog())) {
                return !ending.isFinished();
            }
        }
        return false;
    }

    @Override
    public void checkIdle() {
        for (int lane = 0; lane < outLanes.length; lane++) {
            credits.checkIdle(lane, outLanes[lane].hasBacklog());
        }
    }

    @Override
    public int checkMidMessage() {
        int silentChecks = 0;
        for (InLane lane : inLanes) {
            silentChecks = Math.max(silentChecks, lane.checkMidMessage());
        }
        return silentChecks;
    }

    @Override
    public void trimIfUnused() {
        for (OutLane lane : outLanes) {
            lane.trimIfUnused();
        }
    }

    @Override
    public void closeLinks() {
        credits.closeLinks();
    }

    @Override
    public void sample(Sample sample) {
        int linkCredits = Integer.MAX_VALUE;
        int window = Integer.MAX_VALUE;
        for (int lane = 0; lane < outLanes.length; lane++) {
            outLanes[lane].sample(sample);
            linkCredits = Math.min(linkCredits, credits.purse(lane).linkCredits());
            window = Math.min(window, credits.purse(lane).window());
        }
        sample.add(Counter.LINK_CREDITS, linkCredits);
        sample.add(Counter.WINDOW, window);
        for (InLane lane : inLanes) {
            lane.sample(sample);
        }
    }

    @Override
    public boolean holdsMessages() {
        return !Arrays.stream(inLanes).allMatch(InLane::isEmpty);
    }

    @Override
    public void leaveBudget() {
        for (InLane lane : inLanes) {
            lane.leaveBudget();
        }
    }
}
