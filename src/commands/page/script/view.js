// What the reader has chosen to see. All of it is in the address, so that a link restores it.

const FEW_INSTANCES = 4;
const FEWEST_STEPS = 4;

const byFirings = (a, b) => b.began.length - a.began.length || b.timeFiring - a.timeFiring;
const lostIn = row => countOf("lost", row.changes);
// The first is the default.
const SORTS = {
  ...data.old && { changes: { words: "changes", order: (a, b) => lostIn(b) - lostIn(a) || b.changes.length - a.changes.length || byFirings(a, b) } },
  firings: { words: "firings", order: byFirings },
  time: { words: "time firing", order: (a, b) => b.timeFiring - a.timeFiring },
  first: { words: "first firing", order: (a, b) => (a.firings[0]?.from ?? Infinity) - (b.firings[0]?.from ?? Infinity) || 0 },
  unseen: { words: "time unseen", order: (a, b) => b.timeUnseen - a.timeUnseen },
  name: { words: "name", order: (a, b) => a.instance.name.localeCompare(b.instance.name, "en", { numeric: true }) },
};
const KINDS_OF_ROW = {
  all: { words: "all instances", has: () => true },
  ...data.old && {
    gained: { words: "those that gained firings", has: row => countOf("gained", row.changes) > 0 },
    lost: { words: "those that lost firings", has: row => countOf("lost", row.changes) > 0 },
    changed: { words: "those whose firings moved", has: row => countOf("changed", row.changes) > 0 },
  },
  ...data.score && { false: { words: "those with false firings", has: row => row.falseOnes.length > 0 } },
  ...hasAlertmanager && { untold: { words: "those of which nobody was told", has: row => row.untold.length > 0 } },
  ...data.server && { server: { words: "those that differ from the server", has: row => row.differences.length > 0 } },
};
const CHOICES = { sort: SORTS, only: KINDS_OF_ROW };
const SWITCHES = { isLog: "log", showsMinor: "minor", showsQuiet: "quiet" };
const openAtFirst = instances.length <= FEW_INSTANCES ? instances.map(instance => instance.name) : [];

const view = {};
// For each list of which the reader has asked to see more, how many entries that is.
const expanded = new Map();

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const time = name => Number.isNaN(Date.parse(fields.get(name))) ? null : Date.parse(fields.get(name));
  setSpan(time("from") ?? data.from, time("to") ?? data.to);
  view.at = time("at");
  view.match = fields.get("match") ?? "";
  for (const [name, choices] of Object.entries(CHOICES)) {
    view[name] = Object.hasOwn(choices, fields.get(name)) ? fields.get(name) : Object.keys(choices)[0];
  }
  // The instance that the reader looked at last is the last of these.
  view.open = new Set(fields.has("open") ? fields.getAll("open").filter(Boolean) : openAtFirst);
  for (const [property, name] of Object.entries(SWITCHES)) view[property] = fields.has(name);
}

function address() {
  const fields = new URLSearchParams();
  const setTime = (name, time) => fields.set(name, new Date(time).toISOString().replace(".000", ""));
  if (view.from != data.from) setTime("from", view.from);
  if (view.to != data.to) setTime("to", view.to);
  if (view.at != null) setTime("at", view.at);
  if (view.match) fields.set("match", view.match);
  for (const [name, choices] of Object.entries(CHOICES)) {
    if (view[name] != Object.keys(choices)[0]) fields.set(name, view[name]);
  }
  if (view.at != null || JSON.stringify([...view.open]) != JSON.stringify(openAtFirst)) {
    for (const name of view.open.size ? view.open : [""]) fields.append("open", name);
  }
  for (const [property, name] of Object.entries(SWITCHES)) if (view[property]) fields.set(name, "1");
  return `#${fields}`;
}

function lookAt(instance, time) {
  view.open.delete(instance.name);
  view.open.add(instance.name);
  view.at = time;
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

// What one instance did within the view.
function rowOf(instance) {
  const firings = instance.firings.filter(touchesView);
  const began = firings.filter(it => it.from >= view.from && !it.beganEarlier);
  const gaps = instance.gaps.filter(touchesView);
  const unseen = [...gaps, ...instance.states.filter(stretch => stretch.state == "unknown")];
  let timeUnseen = 0, countedUntil = -Infinity;
  for (const { from, to } of unseen.sort((a, b) => a.from - b.from)) {
    timeUnseen += timeInView({ from: Math.max(from, countedUntil), to });
    countedUntil = Math.max(countedUntil, to);
  }
  const before = instance.before && rowOf(instance.before);
  const changes = instance.changes.filter(touchesView);
  const told = some => JSON.stringify(some.map(firing => firing.heard?.told));
  return {
    instance, firings, began, gaps, timeUnseen, before, changes,
    timeFiring: sum(firings, timeInView),
    falseOnes: began.filter(firing => firing.isFalse),
    untold: firings.filter(firing => firing.heard?.notTold),
    differences: instance.differences.filter(touchesView),
    hasChanged: changes.length > 0 || (before != null && told(before.firings) != told(firings)),
  };
}

const isNarrowed = () => view.match != "" || view.only != "all";
// How many firings in view had begun before it.
const earlierIn = rows => sum(rows, row => row.firings.length - row.began.length);

// How many firings were gained or lost, or how often firings moved.
const countOf = (kind, changes) => sum(changes.filter(it => it.kind == kind), it => kind == "changed" ? 1 : it.old.length + it.new.length);

// For each of a version's receivers, the notifications in view that list one of `rows`, and the firings that it was not sent.
function receiversOf(version, rows) {
  const shown = new Set(rows.map(row => row.instance));
  const isShown = it => it.instances.some(instance => shown.has(instance));
  return version.receivers.map(({ name, notifications, unsent }) => {
    const sent = notifications.filter(it => isInView(it.time) && isShown(it)).map(it => ({ ...it, from: it.time, to: it.time, name }));
    return { name, sent, ofFiring: sent.filter(it => it.isOfFiring), unsent: unsent.filter(it => touchesView(it) && isShown(it)) };
  });
}

// What went wrong in Alertmanager for some instances within the view. A template's failure befalls them all.
const mishapsOf = some => data.new.mishaps
  .filter(it => isInView(it.time) && (it.instances.length == 0 || it.instances.some(instance => some.has(instance))))
  .map(it => ({ ...it, from: it.time, to: it.time }));

// The firings or gaps of `rows`, by the episode or group that they belong to. One that reaches into view is given whole.
function gathered(rows, field, keyOf) {
  const members = rows.flatMap(({ instance }) => instance[field].filter(it => keyOf(it) != null).map(it => ({ ...it, instance })));
  return [...groupBy(members, keyOf)]
    .map(([id, members]) => ({ id, members, instances: [...new Set(members.map(member => member.instance))], ...hull(members) }))
    .filter(touchesView)
    .sort((a, b) => a.from - b.from);
}

// All that the filter and the zoom leave.
function sightOf(filter) {
  const selected = instances.filter(instance => selects(filter, instance));
  const byRank = (a, b) => severityRank.get(a.instance.severity) - severityRank.get(b.instance.severity);
  const rows = selected.map(rowOf).filter(KINDS_OF_ROW[view.only].has).sort((a, b) => byRank(a, b) || SORTS[view.sort].order(a, b));
  const oldRows = rows.map(row => row.before).filter(Boolean);
  const isAllowed = labels => allows(filter, labels, selected);
  const inOrder = spans => spans.sort((a, b) => a.from - b.from);
  const incidents = (data.score?.incidents ?? []).map((incident, id) => ({ ...incident, id }));
  return {
    rows, oldRows, isAllowed,
    mishaps: mishapsOf(new Set(rows.map(row => row.instance))),
    episodes: gathered(rows, "firings", firing => firing.episode),
    gaps: gathered(rows, "gaps", gap => gap.group),
    incidents: inOrder(incidents.filter(it => touchesView(it) && isAllowed(it.labels))),
    changes: inOrder(rows.flatMap(row => row.changes)),
    differences: inOrder(rows.flatMap(row => row.differences)),
    outages: data.outages.filter(touchesView),
    receivers: receiversOf(data.new, rows),
    oldReceivers: data.old && receiversOf(data.old, oldRows),
  };
}
