package io.verbflux.core.internal.simulation;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.BooleanSupplier;

/** Runs one of the actions that are possible, at random. Each has its own pace, so some lag far behind others. */
final class Scheduler {
    private static final int MAX_STEPS_TO_REST = 2_000_000;

    private final Random random;
    private final Runnable afterEachStep;
    private final List<Action> actions = new ArrayList<>();

    private static final class Action {
        final BooleanSupplier possible;
        final Runnable body;
        int pace;
        int weight;

        Action(BooleanSupplier possible, Runnable body) {
            this.possible = possible;
            this.body = body;
        }
    }

    Scheduler(Random random, Runnable afterEachStep) {
        this.random = random;
        this.afterEachStep = afterEachStep;
    }

    void add(BooleanSupplier possible, Runnable body) {
        Action action = new Action(possible, body);
        action.pace = drawPace();
        actions.add(action);
    }

    private int drawPace() {
        return Scenario.oneOf(random, 1, 10, 10, 100);
    }

    /** Returns false if nothing can happen. */
    boolean step() {
        int total = 0;
        for (Action action : actions) {
            action.weight = action.possible.getAsBoolean() ? action.pace : 0;
            total += action.weight;
        }
        if (total == 0) {
            return false;
        }
        int index = -1;
        for (int ticket = random.nextInt(total); ticket >= 0; ) {
            ticket -= actions.get(++index).weight;
        }
        Action action = actions.get(index);
        if (random.nextInt(50) == 0) {
            action.pace = drawPace();
        }
        action.body.run();
        afterEachStep.run();
        return true;
    }

    void runToRest() {
        for (int steps = 0; step(); steps++) {
            Simulation.check(steps < MAX_STEPS_TO_REST, "the traffic never stops");
        }
    }
}
