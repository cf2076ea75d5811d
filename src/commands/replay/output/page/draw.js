// Elements, and the paths of timelines and charts. Users' text only ever becomes a text node.

// A track's own units, however wide it is shown.
const WIDTH = 1400, BAND_HEIGHT = 14, CHART_HEIGHT = 100;
// From where to where each kind of stretch is drawn. They differ in shape, so colour is never needed. Later ones cover
// earlier ones.
const BANDS = {
  inactive: [0, 14], unknown: [9, 14], pending: [4, 14], held: [0, 14], gap: [0, 9], firing: [0, 14], episode: [3, 11],
  resolved: [8, 14], notified: [0, 14], incident: [0, 14], missed: [0, 14],
};
const TICKS = [1, 5, 15, 30].map(it => it * SECOND)
  .concat([1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map(it => it * MINUTE), [1, 2, 7, 14, 28, 91, 364].map(it => it * DAY));

const byId = id => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  for (const child of children.flat()) if (child != null) node.append(child);
  return node;
}

function svg(height, paths, className = "") {
  const make = tag => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const root = make("svg");
  root.setAttribute("viewBox", `0 0 ${WIDTH} ${height}`);
  root.setAttribute("preserveAspectRatio", "none");
  root.setAttribute("aria-hidden", "true");
  root.setAttribute("class", className);
  for (const [kind, outline] of paths) {
    if (!outline) continue;
    const path = root.appendChild(make("path"));
    path.setAttribute("class", kind);
    path.setAttribute("d", outline);
  }
  return root;
}

const shareOf = time => (time - view.from) / (view.to - view.from || 1);
const xOf = time => shareOf(time) * WIDTH;
// However brief, a stretch is about two pixels wide, so that none is lost.
const leastWidth = () => 2 * WIDTH / clamp(innerWidth * 0.65, 360, 900);

// `stretches` are in order of their starts.
function boxes(stretches, [top, bottom]) {
  const least = leastWidth();
  const spans = [];
  for (const stretch of stretches.filter(touchesView)) {
    const left = clamp(xOf(stretch.from), 0, WIDTH - least);
    const right = clamp(xOf(stretch.to), left + least, WIDTH);
    const last = spans.at(-1);
    if (last && left <= last.right) last.right = Math.max(last.right, right);
    else spans.push({ left, right });
  }
  return spans.map(({ left, right }) => `M${left.toFixed(1)} ${top}H${right.toFixed(1)}V${bottom}H${left.toFixed(1)}z`).join("");
}

// `stretchesByKind` is a map. `describe` says in words what is there at a time.
function band(stretchesByKind, describe, instance) {
  const paths = Object.entries(BANDS).map(([kind, extent]) => [kind, boxes(stretchesByKind.get(kind) ?? [], extent)]);
  return element("div", { className: "track", describe, instance }, svg(BAND_HEIGHT, paths));
}

function key(kind) {
  const box = ([top, bottom]) => `M0 ${top}H${WIDTH}V${bottom}H0z`;
  const below = kind == "gap" ? [["inactive", box(BANDS.inactive)]] : [];
  return svg(BAND_HEIGHT, [...below, [kind, box(BANDS[kind])]], "key");
}

function axis(pixels) {
  const length = view.to - view.from;
  const fits = spacing => spacing >= data.step && spacing * Math.max(2, pixels / 85) >= length;
  const spacing = TICKS.find(fits) ?? length / 4;
  const ticks = [];
  for (let wall = Math.ceil((view.from + offsetAt(view.from)) / spacing) * spacing; fromWallClock(wall) <= view.to; wall += spacing) {
    const time = fromWallClock(wall);
    const day = new Date(wall).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
    const text = wall % DAY == 0 || spacing >= DAY ? day : wallClock(time).slice(11, spacing < MINUTE ? 19 : 16);
    if ((1 - shareOf(time)) * pixels > 40) ticks.push(element("span", { style: `left: ${100 * shareOf(time)}%` }, text));
  }
  return element("div", { className: "axis", "aria-hidden": "true" }, ticks);
}

const timeOfStep = (steps, step) => steps.start + step * steps.step;
// The last one at or before `time`, which is -1 before the first.
const stepAt = (steps, time) => clamp(Math.floor((time - steps.start) / steps.step), -1, steps.count - 1);
const stepsInView = steps => ({ first: stepAt(steps, view.from - 1) + 1, last: stepAt(steps, view.to) });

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
    if (column && Math.floor(x(step)) != Math.floor(x(column.first))) endColumn();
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
  for (let step = first; step <= last && last - first < Math.min(innerWidth, WIDTH) / 12; step++) {
    if (Number.isNaN(values[step])) continue;
    outline += `M${xOf(timeOfStep(steps, step)).toFixed(1)} ${scale.y(values[step]).toFixed(1)}h0`;
  }
  return outline;
}

function chart(paths, scale, properties, unit = "") {
  const label = (value, place) =>
    element("div", { className: "scale", style: place }, element("span", {}, showNumber(value, 4) + unit));
  return element("div", { className: "track chart", ...properties }, svg(CHART_HEIGHT, paths),
    label(scale.high, "top: 0"), label(scale.low, "bottom: 1px"), element("div", { className: "cursor", hidden: true }));
}

// A button that changes the view. `main.js` carries out `change`, and keeps the focus on the button with that `id`.
const action = (id, change, text, properties = { className: "link" }) => element("button", { id, change, ...properties }, text);

// The first few items of a long list, and a button for the rest.
function firstFew(name, items, few, noun) {
  if (items.length <= few || expanded.has(name)) return { shown: items, more: null };
  const text = `Show all ${counted(items.length, noun)}`;
  return { shown: items.slice(0, few), more: action(`more-${name}`, () => expanded.add(name), text, { className: "more" }) };
}

const table = rows => element("table", { className: "list" },
  element("tbody", {}, rows.map(cells => element("tr", {}, cells.map(cell => element("td", {}, cell))))));
