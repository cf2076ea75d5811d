// The totals, and a timeline for every instance.

const FEW_ROWS = 400;

const ids = new Map(data.instances.map((instance, id) => [instance, id]));

// The firings or gaps in view, by the episode or group that they belong to, in order of time.
function gathered(rows, field, keyOf) {
  const members = rows.flatMap(row => row[field].map(it => ({ ...it, instance: row.instance })));
  const groups = groupBy(members.filter(member => keyOf(member) != null), keyOf);
  return [...groups].map(([id, members]) => ({
    id,
    members,
    instances: [...new Set(members.map(member => member.instance))],
    from: members.reduce((least, member) => Math.min(least, member.from), Infinity),
    to: members.reduce((most, member) => Math.max(most, member.to), -Infinity),
  })).sort((a, b) => a.from - b.from);
}

function describeEpisode({ members, instances }) {
  const bySeverity = groupBy(members, member => member.instance.severity);
  const counts = data.severities.filter(it => bySeverity.has(it))
    .map(it => it == null ? counted(bySeverity.get(it).length, "firing") : `${bySeverity.get(it).length} ${printable(it)}`);
  const doubtful = members.filter(member => member.doubtful).length;
  const doubt = doubtful == 0 ? "" : doubtful == members.length ? " (doubtful)" : ` (${doubtful} doubtful)`;
  return `${counts.join(", ")}${doubt}: ${showAlerts(instances)}  ${showLabels(instances)}`;
}

function describeGap({ members, instances }) {
  const what = [...new Set(members.map(member => member.text))].join(", ");
  return `${what}: ${counted(instances.length, "instance")} of ${showAlerts(instances)}  ${showLabels(instances)}`;
}

function showHeadline(rows) {
  const firings = sum(rows, row => row.began.length);
  const earlier = sum(rows, row => row.firings.length) - firings;
  byId("headline").textContent = `${counted(firings, "firing")} from ${showTime(view.from)} to ${showTime(view.to)} ${data.zone}`;
  const parts = [rows.length == data.instances.length
    ? counted(rows.length, "instance")
    : `${rows.length} of ${counted(data.instances.length, "instance")} match ${view.match}`];
  if (earlier > 0) parts.push(`${counted(earlier, "more firing")} had begun before`);
  const doubtful = sum(rows, row => row.began.filter(firing => firing.doubtful).length);
  if (doubtful > 0) parts.push(`${doubtful} began while a window was barely filled, and ${doubtful == 1 ? "is" : "are"} doubtful`);
  byId("scope").textContent = `${parts.join("; ")}.`;
}

function showTotals(rows) {
  const line = (tag, cells) => element("tr", {}, cells.map(cell => element(tag, {}, cell)));
  const bySeverity = groupBy(rows, row => row.instance.severity);
  const lines = data.severities.filter(it => bySeverity.has(it)).map(severity => {
    const own = bySeverity.get(severity);
    const fired = own.filter(row => row.firings.length > 0);
    const byAlert = [...groupBy(fired, row => row.instance.alert)]
      .map(([alert, all]) => ({ title: data.alerts[alert].title, count: sum(all, row => row.began.length) }))
      .sort((a, b) => b.count - a.count);
    return line("td", [
      printable(severity ?? "(none)"),
      String(sum(own, row => row.began.length)),
      `${fired.length} of ${own.length}`,
      showLength(sum(own, row => row.timeFiring)),
      byAlert.map(({ title, count }) => `${title} ${count}×`).join(", "),
    ]);
  });
  byId("totals").replaceChildren(line("th", ["severity", "firings", "instances that fired", "time firing", "alerts"]), ...lines);
}

function lane(name, kind, groups, describe) {
  const reach = () => 4 * (view.to - view.from) / WIDTH;
  const groupsAt = time => groups.filter(({ from, to }) => from - reach() <= time && time <= to + reach());
  const track = band(new Map([[kind, groups]]), time => groupsAt(time).slice(0, 5).map(describe).join("\n"));
  track.groupAt = time => groupsAt(time).at(-1);
  return element("div", { className: "row", id: `${kind}-lane` },
    element("b", { className: "name" }, name), track, element("span", { className: "count" }, String(groups.length)));
}

function instanceRow({ instance, began, timeFiring, timeUnseen }) {
  const id = ids.get(instance);
  const isOpen = view.open.has(instance.name);
  const toggle = () => isOpen ? view.open.delete(instance.name) : view.open.add(instance.name);
  const text = [element("b", {}, data.alerts[instance.alert].title), ` ${showLabels([instance])}`];
  if (instance.severity && !data.alerts[instance.alert].title.includes("severity=")) {
    text.push(element("span", { className: "soft" }, ` ${printable(instance.severity)}`));
  }
  const name = action(`open-${id}`, toggle, text, { className: "link name", title: instance.name, "aria-expanded": isOpen });
  const fired = began.length + timeFiring > 0 ? `${began.length}× ${showLength(timeFiring)}` : "";
  const count = element("span", { className: "count" }, view.sort == "unseen" ? `${showLength(timeUnseen)} unseen` : fired);
  const row = element("div", { className: "row instance", id: `row-${id}` }, name, stateBand(instance), count);
  return isOpen ? [row, detail(instance, id)] : [row];
}

function showOverview(rows, episodes, gaps, otherLanes) {
  byId("axis").replaceChildren(axis(byId("axis").clientWidth));
  const gapLane = lane("Gaps in the data", "gap", gaps, describeGap);
  byId("lanes").replaceChildren(...otherLanes, lane("Episodes", "episode", episodes, describeEpisode), gapLane);
  const { shown, more } = firstFew("rows", rows, FEW_ROWS, "instance");
  const openBeyond = rows.slice(shown.length).filter(row => view.open.has(row.instance.name));
  const list = element("div", {}, [...shown, ...openBeyond].flatMap(instanceRow), more);
  byId("rows").replaceChildren(rows.length > 0 ? list : element("p", {}, "No instance to show."));
}

function showLegend() {
  const kinds = ["inactive", "unknown", "pending", "firing", "held", "gap", ...data.receivers.length > 0 ? ["notified", "resolved"] : []];
  const words = { gap: "data missing", notified: "notification", resolved: "notification that all is resolved" };
  const entry = kind => element("span", {}, key(kind), words[kind] ?? kind);
  byId("legend").replaceChildren(...kinds.map(entry));
}
