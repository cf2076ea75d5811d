// Elements, and the one time scale that every track shares. Users' text only ever becomes a text node.

const TICKS = [1, 5, 15, 30].map(it => it * SECOND)
  .concat([1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map(it => it * MINUTE), [1, 2, 3, 7, 14, 28, 91, 364].map(it => it * DAY));
// In pixels: however brief, a stretch is drawn this wide, so that none is lost; and how near the pointer must come to it.
const LEAST_WIDTH = 2, REACH = 5;
// A list grows by so many entries at a time, and so many go on paper, which has no button for more.
const MOST_AT_ONCE = 1000;

// The width of a track in pixels, and the ticks of the ruler.
const scaleOfTime = { width: 1, ticks: [] };
let isPrinting = false;

function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  for (const child of children.flat()) if (child != null && child !== false) node.append(child);
  return node;
}

// `paths` are pairs of a class and an outline. Later ones cover earlier ones.
function svg(width, height, paths, className = "") {
  const make = tag => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const root = make("svg");
  root.setAttribute("viewBox", `0 0 ${width} ${height}`);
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
const xOf = time => shareOf(time) * scaleOfTime.width;

function setScaleOfTime(width) {
  const length = view.to - view.from;
  const spacing = TICKS.find(it => it >= data.step && it * Math.max(2, width / 65) >= length) ?? length / 4;
  const ticks = [];
  for (let wall = Math.ceil((view.from + offsetAt(view.from)) / spacing) * spacing; fromWallClock(wall) <= view.to; wall += spacing) {
    const time = fromWallClock(wall);
    // The clocks skip this time of day.
    if (time + offsetAt(time) != wall) continue;
    const day = new Date(wall).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
    ticks.push({ time, text: wall % DAY == 0 || spacing >= DAY ? day : wallClock(time, true).slice(11, spacing < MINUTE ? 19 : 16) });
  }
  Object.assign(scaleOfTime, { width: Math.max(width, 1), ticks });
}

function axis() {
  const fitting = scaleOfTime.ticks.filter(({ time }) => scaleOfTime.width - xOf(time) > 40);
  const labels = fitting.map(({ time, text }) => element("span", { style: `left: ${100 * shareOf(time)}%` }, text));
  return element("div", { className: "axis", "aria-hidden": "true" }, labels);
}

// Where a stretch of time is drawn.
function extentOf({ from, to }) {
  const left = clamp(xOf(from), 0, scaleOfTime.width - LEAST_WIDTH);
  return { left, right: clamp(xOf(to), left + LEAST_WIDTH, scaleOfTime.width) };
}

const box = ({ left, right }, [top, bottom]) => `M${left.toFixed(1)} ${top}H${right.toFixed(1)}V${bottom}H${left.toFixed(1)}z`;

// `stretches` are in order of their starts.
function boxes(stretches, heights) {
  const extents = [];
  for (const extent of stretches.filter(touchesView).map(extentOf)) {
    const last = extents.at(-1);
    if (last && extent.left <= last.right) last.right = Math.max(last.right, extent.right);
    else extents.push(extent);
  }
  return extents.map(extent => box(extent, heights)).join("");
}

// Those of `stretches` that are drawn under a pointer at `time`, the nearest first. A narrow one need not be hit.
function drawnAt(stretches, time) {
  const x = xOf(time), found = [];
  for (const stretch of stretches.filter(touchesView)) {
    const { left, right } = extentOf(stretch);
    const distance = Math.max(left - x, x - right, 0);
    const holdsTime = stretch.from <= time && (time < stretch.to || stretch.to == view.to);
    if (holdsTime || (distance <= REACH && right - left <= 2 * REACH)) found.push({ stretch, distance: holdsTime ? -1 : distance });
  }
  return found.sort((a, b) => a.distance - b.distance).map(it => it.stretch);
}

// A picture on the time scale, with gridlines. `properties.point(time)` says what is under the pointer: its `text`, the
// `time` to snap to, and a `span` to zoom to.
function track(height, paths, properties, ...overlays) {
  const grid = scaleOfTime.ticks.map(({ time }) => `M${xOf(time).toFixed(1)} 0V${height}`).join("");
  const picture = svg(scaleOfTime.width, height, [...paths, ["grid", grid], ["down", boxes(data.outages, [0, height])]]);
  return element("div", { className: "track", ...properties }, picture, ...overlays);
}

// The three columns that keep every track under the ruler.
function row(properties, name, picture, count) {
  return element("div", { ...properties, className: `row ${properties.className ?? ""}` },
    name, picture, element("span", { className: "count" }, count));
}

const rulerRow = () => row({}, element("span"), element("div", { className: "track" }, axis()));

const timeOfStep = (steps, step) => steps.start + step * steps.step;
// The last one at or before `time`, which is -1 before the first.
const stepAt = (steps, time) => clamp(Math.floor((time - steps.start) / steps.step), -1, steps.count - 1);
const stepsInView = steps => ({ first: stepAt(steps, view.from - 1) + 1, last: stepAt(steps, view.to) });

// The time of the step in view that is nearest to `time`.
function nearestStep(steps, time) {
  const { first, last } = stepsInView(steps);
  return timeOfStep(steps, Math.max(0, Math.min(last, Math.max(first, stepAt(steps, time + steps.step / 2)))));
}

// A button that changes the view. `main.js` carries out `change`, and keeps the focus on the button with that `id`.
const action = (id, change, text, properties = { className: "link" }) => element("button", { id, change, ...properties }, text);

// The first few items of a long list, and a line that says how many there are.
function firstFew(name, items, few, noun) {
  const shown = items.slice(0, expanded.get(name) ?? (isPrinting ? MOST_AT_ONCE : few));
  if (shown.length == items.length) return { shown, more: null };
  const count = shown.length + MOST_AT_ONCE;
  const button = action(`more-${name}`, () => expanded.set(name, count), count < items.length ? "Show more" : "Show all");
  return { shown, more: element("p", { className: "more soft" }, `${shown.length} of ${counted(items.length, noun)} are shown. `, button) };
}

// A long list of values, such as `auth|cart|mail`, may break after a bar.
const breakable = cell => typeof cell == "string" ? cell.split(/(?<=\|)/).flatMap(part => [part, element("wbr")]) : cell;
const tableRow = (tag, cells) => element("tr", {}, cells.map(cell => element(tag, {}, breakable(cell))));
// Entries that need no headings, and may wrap on a phone.
const list = rows => element("table", { className: "list" }, element("tbody", {}, rows.map(cells => tableRow("td", cells))));
// Columns that stay under their headings, and scroll sideways if they must.
const table = (header, rows) => element("div", { className: "wide" },
  element("table", {}, element("thead", {}, tableRow("th", header)), element("tbody", {}, rows.map(cells => tableRow("td", cells)))));
