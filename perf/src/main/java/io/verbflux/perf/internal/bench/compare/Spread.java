package io.verbflux.perf.internal.bench.compare;

import java.util.List;
import java.util.function.ToDoubleFunction;

/** The median and the range of some figures. */
record Spread(double median, double min, double max) {
    static <T> Spread of(List<T> items, ToDoubleFunction<T> figure) {
        return of(items.stream().map(figure::applyAsDouble).toList());
    }

    static Spread of(List<Double> figures) {
        List<Double> sorted = figures.stream().sorted().toList();
        int count = sorted.size();
        return new Spread(
                (sorted.get((count - 1) / 2) + sorted.get(count / 2)) / 2, sorted.get(0), sorted.get(count - 1));
    }
}
