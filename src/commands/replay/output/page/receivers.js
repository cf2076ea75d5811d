// Who was notified: a lane and a line for each receiver, and the list of notifications.

const REASONS = ["first", "new alerts", "new resolved", "all resolved", "repeat"];
const FEW_NOTIFICATIONS = 12;

// For each receiver, the notifications in view that list one of `rows`, and the firings of theirs that it was not sent.
function receiversOf(rows) {
  const shown = new Set(rows.map(row => row.instance));
  const isShown = it => it.instances.some(place => shown.has(data.instances[place]));
  return data.receivers.map(({ name, notifications, unsent }) => ({
    name,
    sent: notifications.filter(it => isInView(it.time) && isShown(it)).map(it => ({ ...it, from: it.time, to: it.time, name })),
    unsent: unsent.filter(it => touchesView(it) && isShown(it)),
  }));
}

function receiverLane({ name, sent }, place) {
  const reach = () => 4 * (view.to - view.from) / WIDTH;
  const sentAt = time => sent.filter(it => Math.abs(it.time - time) <= reach());
  const describe = time => sentAt(time).slice(0, 5).map(it => `${showMomentOf(it.time)} ${it.reason}: ${it.text}`).join("\n");
  const track = band(groupBy(sent, it => it.hasFiring ? "notified" : "resolved"), describe);
  track.groupAt = time => sentAt(time).at(0);
  return element("div", { className: "row receiver", id: `receiver-${place}` },
    element("b", { className: "name", title: name }, `To ${name}`), track, element("span", { className: "count" }, String(sent.length)));
}

function showReceivers(receivers) {
  const line = (tag, cells) => element("tr", {}, cells.map(cell => element(tag, {}, String(cell))));
  const lines = receivers.filter(it => it.sent.length + it.unsent.length > 0).map(({ name, sent, unsent }) => line("td", [
    name,
    sent.length,
    sent.filter(it => it.atNight).length,
    REASONS.map(reason => [sent.filter(it => it.reason == reason).length, reason]).filter(([count]) => count > 0).map(it => it.join(" ")).join(", "),
    [...groupBy(unsent, it => it.why)].map(([why, all]) => `${all.length} ${why}`).join(", "),
  ]));
  const header = line("th", ["receiver", "notifications", "at night", "why", "firings not sent"]);
  byId("receivers").replaceChildren(...lines.length > 0 ? [header, ...lines] : []);
}

function showNotifications(receivers) {
  const all = receivers.flatMap(receiver => receiver.sent).sort((a, b) => a.time - b.time);
  const { shown, more } = firstFew("notifications", all, FEW_NOTIFICATIONS, "notification");
  const cells = (it, place) => [
    action(`notification-${place}`, () => zoomAround(it), showMomentOf(it.time), { className: "link", title: "Zoom to it", leadsTo: "overview" }),
    `${it.name}, ${it.reason}: ${it.text}`,
  ];
  const content = all.length > 0 ? [table(shown.map(cells)), more] : element("p", { className: "soft" }, "None in view.");
  showSection("notifications", "Notifications", receivers.length > 0 && content);
}
