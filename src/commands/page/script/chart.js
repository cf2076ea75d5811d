// Values over time.

const CHART_HEIGHT = 84;

// The steps in view that have the least and the greatest finite value, if any has one.
function extremes(values, steps) {
  const { first, last } = stepsInView(steps);
  let lowest = null, highest = null;
  for (let step = first; step <= last; step++) {
    if (!Number.isFinite(values[step])) continue;
    if (lowest == null || values[step] < values[lowest]) lowest = step;
    if (highest == null || values[step] > values[highest]) highest = step;
  }
  return lowest == null ? null : { lowest, highest };
}

// It takes in zero and all of `numbers`. `knee` is where a logarithmic scale turns linear.
function scaleOf(numbers, knee) {
  const low = Math.min(0, ...numbers), high = Math.max(0, ...numbers);
  const bend = value => view.isLog ? Math.asinh(value / (knee || Math.max(high, -low) / 1000 || 1)) : value;
  const range = bend(high) - bend(low) || 1;
  const y = value => clamp(CHART_HEIGHT * (0.96 - 0.9 * (bend(value) - bend(low)) / range), -5, CHART_HEIGHT + 5);
  return { low, high, y };
}

// A line through real steps, broken wherever one has no value. Of the steps in one column it keeps the first, the least,
// the greatest and the last, in their order, which looks just as all of them would.
function line(values, steps, scale) {
  const { first, last } = stepsInView(steps);
  const x = step => xOf(timeOfStep(steps, step));
  let outline = "", isBroken = true, column = null;
  const endColumn = () => {
    for (const step of [...new Set(Object.values(column ?? {}))].sort((a, b) => a - b)) {
      const point = `${x(step).toFixed(1)} ${scale.y(values[step]).toFixed(1)}`;
      outline += isBroken ? `M${point}h0` : `L${point}`;
      isBroken = false;
    }
    column = null;
  };
  for (let step = Math.max(0, first - 1); step <= Math.min(steps.count - 1, last + 1); step++) {
    if (Number.isNaN(values[step])) {
      endColumn();
      isBroken = true;
      continue;
    }
    if (column && Math.floor(2 * x(step)) != Math.floor(2 * x(column.first))) endColumn();
    column ??= { first: step, least: step, most: step };
    column.last = step;
    if (values[step] < values[column.least]) column.least = step;
    if (values[step] > values[column.most]) column.most = step;
  }
  endColumn();
  return outline;
}

// One for each step, once they are far enough apart to be told from one another.
function dots(values, steps, scale) {
  const { first, last } = stepsInView(steps);
  let outline = "";
  for (let step = first; step <= last && last - first < scaleOfTime.width / 10; step++) {
    if (Number.isNaN(values[step])) continue;
    outline += `M${xOf(timeOfStep(steps, step)).toFixed(1)} ${scale.y(values[step]).toFixed(1)}h0`;
  }
  return outline;
}

const level = (value, scale) => `M0 ${scale.y(value)}H${scaleOfTime.width}`;

function chart(caption, paths, scale, properties, unit = "") {
  const bounds = [scale.high, scale.low].map(value => element("span", {}, showNumber(value, 4) + unit));
  const picture = track(CHART_HEIGHT, paths, { className: "track chart", ...properties }, element("div", { className: "cursor", hidden: true }));
  return row({ className: "figure" }, element("div", { className: "caption" }, caption), picture, bounds);
}
