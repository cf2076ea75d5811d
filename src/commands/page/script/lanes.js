// The timelines above the instances: incidents, changes, outages, gaps and notifications.

// Up to so many rows are taken in at a glance.
const HANDFUL = 8;
// About how wide a character of a lane's names is, in pixels.
const CHARACTER_WIDTH = 6.8;

function describeEpisode({ members, instances }) {
  const bySeverity = groupBy(members, member => member.instance.severity);
  const counts = data.severities.map(it => it.name).filter(it => bySeverity.has(it))
    .map(it => it == null ? counted(bySeverity.get(it).length, "firing") : `${bySeverity.get(it).length} ${printable(it)}`);
  const doubtful = members.filter(member => member.doubtful).length;
  const doubt = doubtful == 0 ? "" : doubtful == members.length ? " (doubtful)" : ` (${doubtful} doubtful)`;
  return `${counts.join(", ")}${doubt}: ${showInstances(instances)}`;
}

function describeGap({ members, instances }) {
  const what = [...new Set(members.map(member => member.text))].join(", ");
  return `${what}: ${counted(instances.length, "instance")} of ${showInstances(instances)}`;
}

const describeChange = ({ instance, text }) => `${showInstances([instance])}: ${text}`;
const describeNotification = ({ time, reason, text }) => `${showMomentOf(time)} ${reason}: ${text}`;
const withSpan = describe => it => `${describe(it)}\n${showSpan(it)}`;

// `spans` are in order of their starts.
function lane({ id, name, kind, spans, describe, count = spans.length, className = "lane", overlays = [] }) {
  const point = time => {
    const found = drawnAt(spans, time);
    return { time, span: found[0], text: found.slice(0, 4).map(describe).join("\n") };
  };
  const picture = band(new Map([[kind, spans]]), { point }, [], ...overlays);
  return row({ id, className }, element("span", { className: "name", title: name }, name), picture, String(count));
}

// Each incident's name, inside its box or after it, where there is room before the next.
function incidentNames(incidents) {
  const names = [];
  let taken = 0;
  incidents.forEach((incident, place) => {
    const { left, right } = extentOf(incident);
    const next = place + 1 < incidents.length ? extentOf(incidents[place + 1]).left : scaleOfTime.width;
    const needed = incident.name.length * CHARACTER_WIDTH + 6;
    const isInside = right - left >= needed;
    const start = isInside ? left : right;
    if (start >= taken && start + needed <= next) {
      const style = `left: ${100 * start / scaleOfTime.width}%`;
      names.push(element("span", { className: isInside ? "label inside" : "label", style }, incident.name));
      taken = start + needed;
    }
    taken = Math.max(taken, right);
  });
  return names;
}

function incidentLanes(incidents) {
  const describe = withSpan(it => `${it.cells[0]}: ${oldAndNew(it.was, it.outcome)}${it.whyNotTold ? `, as ${it.whyNotTold}` : ""}`);
  const of = (name, kind, spans) => lane({ id: `${kind}-lane`, name, kind, spans, describe, overlays: incidentNames(spans) });
  const notCaught = incidents.filter(incident => incident.outcome != "caught");
  return [of("Incidents", "incident", incidents), notCaught.length > 0 ? of("Not caught", "missed", notCaught) : null];
}

function changeLanes(changes) {
  return Object.entries(CHANGE_WORDS).map(([kind, word]) => {
    const spans = changes.filter(change => change.kind == kind);
    const name = `Firings ${word}`;
    return spans.length > 0 ? lane({ id: `${kind}-lane`, name, kind: `${kind} tall`, spans, describe: describeChange, count: countOf(kind, spans) }) : null;
  });
}

function receiverLanes({ receivers, oldReceivers }) {
  const names = new Set([...receivers, ...oldReceivers ?? []].map(receiver => receiver.name));
  return [...names].flatMap(name => {
    const [spans, old] = [receivers, oldReceivers ?? receivers].map(all => all.find(it => it.name == name)?.ofFiring ?? []);
    const common = { kind: "notified", describe: describeNotification };
    const differs = old.length != spans.length || old.some((it, place) => it.time != spans[place].time);
    if (spans.length + old.length == 0) return [];
    return [
      lane({ ...common, name: `Sent to ${name}`, spans, count: oldAndNew(old.length, spans.length), className: "lane receiver" }),
      differs ? lane({ ...common, name: "before the change", spans: old, className: "lane aside" }) : null,
    ];
  });
}

function showLanes(sight) {
  const { rows, incidents, changes, outages, gaps, episodes } = sight;
  const ifAny = properties => properties.spans.length > 0 ? lane({ id: `${properties.kind.split(" ")[0]}-lane`, ...properties }) : null;
  const lanes = [
    data.score && incidentLanes(incidents),
    changeLanes(changes),
    !data.score && !data.old && rows.length > HANDFUL
      ? ifAny({ name: "Firings that overlap", kind: "episode", spans: episodes, describe: withSpan(describeEpisode) }) : null,
    ifAny({ name: "The server was down", kind: "outage", spans: outages, describe: withSpan(() => "The server evaluated nothing") }),
    ifAny({ name: "Gaps in the data", kind: "gap tall", spans: gaps, describe: withSpan(describeGap) }),
    receiverLanes(sight),
  ];
  byId("lanes").replaceChildren(...lanes.flat().filter(Boolean));
}
