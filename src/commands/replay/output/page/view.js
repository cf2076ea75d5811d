// What the reader has chosen to see. All of it is in the address, so that a link restores it.

const FEW_INSTANCES = 4;
const FEWEST_STEPS = 4;
const SORTS = {
  firings: (a, b) => b.began.length - a.began.length || b.timeFiring - a.timeFiring,
  time: (a, b) => b.timeFiring - a.timeFiring,
  first: (a, b) => (a.firings[0]?.from ?? Infinity) - (b.firings[0]?.from ?? Infinity) || 0,
  unseen: (a, b) => b.timeUnseen - a.timeUnseen,
  name: (a, b) => a.instance.name.localeCompare(b.instance.name, "en", { numeric: true }),
};
const openAtFirst = data.instances.length <= FEW_INSTANCES ? data.instances.map(instance => instance.name) : [];

const view = {};
// The lists that the reader has asked to see whole.
const expanded = new Set();

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const time = name => Number.isNaN(Date.parse(fields.get(name))) ? null : Date.parse(fields.get(name));
  setSpan(time("from") ?? data.from, time("to") ?? data.to);
  view.at = time("at");
  view.match = fields.get("match") ?? "";
  view.sort = Object.hasOwn(SORTS, fields.get("sort")) ? fields.get("sort") : "firings";
  view.open = new Set(fields.has("open") ? fields.getAll("open").filter(Boolean) : openAtFirst);
  view.isLog = fields.has("log");
  view.showsMinor = fields.has("minor");
}

function address() {
  const fields = new URLSearchParams();
  const setTime = (name, time) => fields.set(name, new Date(time).toISOString().replace(".000", ""));
  if (view.from != data.from) setTime("from", view.from);
  if (view.to != data.to) setTime("to", view.to);
  if (view.at != null) setTime("at", view.at);
  if (view.match) fields.set("match", view.match);
  if (view.sort != "firings") fields.set("sort", view.sort);
  if (view.open.size != openAtFirst.length || !openAtFirst.every(name => view.open.has(name))) {
    for (const name of view.open.size ? view.open : [""]) fields.append("open", name);
  }
  if (view.isLog) fields.set("log", "1");
  if (view.showsMinor) fields.set("minor", "1");
  return `#${fields}`;
}

// The span keeps its length if it can, and stays within the report.
function setSpan(from, to) {
  const length = Math.min(Math.max(to - from, FEWEST_STEPS * data.step), data.to - data.from);
  view.from = clamp(from, data.from, data.to - length);
  view.to = view.from + length;
}

function zoomTo(from, to) {
  const snap = time => Math.round(time / data.step) * data.step;
  setSpan(from <= data.from ? from : snap(from), to >= data.to ? to : snap(to));
}

function zoomBy(factor) {
  const length = (view.to - view.from) * factor;
  const middle = view.at != null && isInView(view.at) ? view.at : (view.from + view.to) / 2;
  zoomTo(middle - length / 2, middle + length / 2);
}

function zoomAround({ from, to }) {
  const margin = Math.max((to - from) / 4, 5 * data.step);
  zoomTo(Math.max(from - margin, data.from), Math.min(to + margin, data.to));
}

function pan(direction) {
  const shift = direction * Math.ceil((view.to - view.from) / 2 / data.step) * data.step;
  setSpan(view.from + shift, view.to + shift);
}

const isInView = time => view.from <= time && time <= view.to;
const touchesView = ({ from, to }) => isInView(from) || (from < view.from && to > view.from);
const timeInView = ({ from, to }) => Math.max(0, Math.min(to, view.to) - Math.max(from, view.from));

// Matchers as in PromQL, whose quotes may be left out, and bare words. Throws if a regular expression is none.
function parseFilter(text) {
  const term = /([^\s,{}=!~"']+|"[^"]*")\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s,}]*)|([^\s,{}]+)/g;
  const unquoted = it => /^["']/.test(it) ? it.replace(/^["']|["']$/g, "").replace(/\\(["\\])/g, "$1") : it;
  return [...text.matchAll(term)].map(([, name, operator, written, word]) => {
    if (word) return { word: unquoted(word).toLowerCase() };
    const value = unquoted(written);
    const flags = value.startsWith("(?i)") ? "si" : "s";
    const pattern = operator.endsWith("~") ? new RegExp(`^(?:${value.replace(/^\(\?i\)/, "")})$`, flags) : null;
    const isNegated = operator.startsWith("!");
    return { name: unquoted(name), accepts: it => (pattern ? pattern.test(it) : it == value) != isNegated };
  });
}

const labelOf = (labels, name) => Object.hasOwn(labels, name) ? labels[name] : "";

function selects(filter, instance) {
  const valueOf = name => name == "alertname" ? data.alerts[instance.alert].name : labelOf(instance.labels, name);
  return filter.every(it => it.word ? instance.name.toLowerCase().includes(it.word) : it.accepts(valueOf(it.name)));
}

// A budget or a reset has only some of an instance's labels.
function allows(filter, labels, rows) {
  const agrees = ({ instance }) => Object.keys(labels)
    .every(name => !Object.hasOwn(instance.labels, name) || instance.labels[name] == labels[name]);
  const accepts = it => it.word || !Object.hasOwn(labels, it.name) || it.accepts(labels[it.name]);
  return filter.every(accepts) && (filter.length == 0 || rows.some(agrees));
}

const stretchesOf = ({ states }) =>
  states.map(({ from, state }, place) => ({ from, to: states[place + 1]?.from ?? data.to, state }));

// What one instance did within the view.
function rowOf(instance) {
  const firings = instance.firings.filter(touchesView);
  const gaps = instance.gaps.filter(touchesView);
  const unseen = [...gaps, ...stretchesOf(instance).filter(stretch => stretch.state == "unknown")];
  let timeUnseen = 0, counted = -Infinity;
  for (const { from, to } of unseen.sort((a, b) => a.from - b.from)) {
    timeUnseen += timeInView({ from: Math.max(from, counted), to });
    counted = Math.max(counted, to);
  }
  return {
    instance, firings, gaps, timeUnseen,
    began: firings.filter(it => it.from >= view.from && !(instance.beganEarlier && it == instance.firings[0])),
    timeFiring: sum(firings, timeInView),
  };
}
