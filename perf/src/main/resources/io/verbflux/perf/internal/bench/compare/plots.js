// Draws the Plot of each figure. uPlot sets every label as text, never as markup.
const colour = name => getComputedStyle(document.body).getPropertyValue('--' + name);

function format(value, unit) {
  const units = unit === 'ns' ? ['ns', 'µs', 'ms', 's'] : ['', 'k', 'M', 'G'].map(prefix => prefix + unit);
  const step = Math.max(0, Math.min(3, Math.floor(Math.log10(value) / 3)));
  return value == null ? '' : Number((value / 1000 ** step).toPrecision(3)) + ' ' + units[step];
}

for (const figure of document.querySelectorAll('figure')) {
  const {title, xTitle, xLabels, unit, lines} = JSON.parse(figure.dataset.plot);
  const labels = new Map(Object.entries(xLabels).map(([x, label]) => [Number(x), label]));
  const axis = {stroke: colour('faint'), grid: {stroke: colour('rule'), width: 1}};
  const edge = {width: 0, points: {show: false}, class: 'edge'};
  const size = () => ({width: figure.clientWidth - 32, height: 300});
  // Each line is three series: its medians, and the two edges of its band.
  const plot = new uPlot({
    title, ...size(), padding: [10, 24, 0, 0],
    scales: {x: {time: false}, y: {distr: 3}},
    axes: [
      {...axis, label: xTitle, splits: () => [...labels.keys()], values: () => [...labels.values()]},
      {...axis, size: 76, values: (_, ticks) => ticks.map(tick => format(tick, unit))}],
    series: [{class: 'edge'}, ...lines.flatMap(line => [
      {label: line.name, stroke: colour(line.style), width: 2, value: (_, y) => format(y, unit)}, edge, edge])],
    bands: lines.map((line, i) => ({series: [3 * i + 2, 3 * i + 3], fill: colour(line.style) + '30'})),
  }, uPlot.join(lines.map(({points}) =>
    [points.map(point => point.x), ...['median', 'max', 'min'].map(key => points.map(point => point.y[key]))])), figure);
  addEventListener('resize', () => plot.setSize(size()));
}
