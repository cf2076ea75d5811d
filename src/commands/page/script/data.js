// Unpacks the data, and joins what the old rules and the server say of an instance to that instance.

const byId = id => document.getElementById(id);

async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) packed[place] = text.charCodeAt(place);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const data = JSON.parse(new TextDecoder().decode(await inflate(byId("data").textContent)));
const versions = [data.new, data.old].filter(Boolean);

// The least stretch of time that holds all of `spans`.
const hull = spans => ({
  from: spans.reduce((least, span) => Math.min(least, span.from), Infinity),
  to: spans.reduce((most, span) => Math.max(most, span.to), -Infinity),
});

for (const version of versions) {
  for (const instance of version.instances) {
    instance.alert = version.alerts[instance.alert];
    instance.states.forEach((stretch, place) => stretch.to = instance.states[place + 1]?.from ?? data.to);
    instance.gaps.sort((a, b) => a.from - b.from);
    if (instance.beganEarlier) instance.firings[0].beganEarlier = true;
    for (const condition of instance.conditions) Object.assign(condition, { steps: instance.alert.steps, isOld: version == data.old });
    Object.assign(instance, { before: null, changes: [], differences: [] });
  }
  for (const it of [...version.mishaps, ...version.receivers.flatMap(({ notifications, unsent }) => [...notifications, ...unsent])]) {
    it.instances = it.instances.map(place => version.instances[place]);
  }
}

// The instances of the new rules, and an empty one for each that only the old rules or the server had.
function joinedInstances() {
  const all = [...data.new.instances];
  const keyOf = (alertName, labels) => JSON.stringify([alertName, labels]);
  const known = groupBy(all, it => keyOf(it.alert.name, it.labels));
  const addAbsent = ({ alert, name, labels, severity }) => {
    const absent = {
      alert, name, labels, severity, isAbsent: true, before: null,
      states: [], firings: [], gaps: [], blind: [], transitions: [], conditions: [], changes: [], differences: [],
    };
    all.push(absent);
    if (!known.has(keyOf(alert.name, labels))) known.set(keyOf(alert.name, labels), [absent]);
    return absent;
  };
  for (const old of data.old?.instances ?? []) {
    const own = known.get(keyOf(old.alert.name, old.labels))?.find(it => it.before == null) ?? addAbsent(old);
    own.before = old;
  }
  for (const change of data.changes) {
    const alike = known.get(keyOf(change.alert, change.labels));
    const hasOne = (instance, spans) => instance?.firings.some(firing => firing.from == spans[0]?.from);
    const own = alike.find(it => hasOne(it, change.new) || hasOne(it.before, change.old)) ?? alike[0];
    own.changes.push(Object.assign(change, hull([...change.old, ...change.new]), { instance: own }));
  }
  for (const difference of data.server?.differences ?? []) {
    const { labels, severity } = difference;
    const alert = data.new.alerts.find(it => it.name == difference.alert);
    const own = known.get(keyOf(alert.name, labels))?.[0] ?? addAbsent({ alert, name: difference.name, labels, severity });
    own.differences.push(Object.assign(difference, hull([difference.server, difference.replay].filter(Boolean)), { instance: own }));
  }
  all.forEach((instance, id) => instance.id = id);
  return all;
}

const instances = joinedInstances();
const severityRank = new Map(data.severities.map(({ name }, rank) => [name, rank]));
const isMild = instance => data.severities[severityRank.get(instance.severity)].isMild;
const hasAlertmanager = data.new.alertmanager != null;
