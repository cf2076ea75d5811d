// Draws the view, and changes it as the reader asks.

// Pixels that a pointer must move for a press to be a drag.
const LEAST_DRAG = 8;
const MOST_SUGGESTIONS = 500;
const MOVES = {
  "zoom-in": { keys: "+=", change: () => zoomBy(1 / 2) },
  "zoom-out": { keys: "-_", change: () => zoomBy(2) },
  earlier: { keys: "[", change: () => pan(-1) },
  later: { keys: "]", change: () => pan(1) },
  whole: { keys: "0", change: () => setSpan(data.from, data.to) },
};

let filter = [];
let drag = null;

function showControls() {
  const fields = { filter: view.match, sort: view.sort, from: wallClock(view.from), to: wallClock(view.to) };
  for (const [id, value] of Object.entries(fields)) {
    const isBeingTyped = byId(id).isTyped && document.activeElement == byId(id);
    if (byId(id).value != value && !isBeingTyped) byId(id).value = value;
  }
  try {
    filter = parseFilter(view.match);
    byId("filter-error").textContent = "";
  } catch (error) {
    filter = [];
    byId("filter-error").textContent = `The filter is not applied. ${error.message}`;
  }
}

function draw() {
  showControls();
  const rows = data.instances.filter(instance => selects(filter, instance)).map(rowOf).sort(SORTS[view.sort]);
  const episodes = gathered(rows, "firings", firing => firing.episode);
  const gaps = gathered(rows, "gaps", gap => gap.group);
  const receivers = receiversOf(rows);
  const incidents = incidentsInView(filter, rows);
  showHeadline(rows);
  showReceivers(receivers);
  showTotals(rows);
  showNotes();
  showOverview(rows, episodes, gaps, [...receivers.map(receiverLane), ...incidentLanes(incidents)]);
  showScore(incidents);
  showEpisodes(episodes, rows);
  showGaps(gaps, rows);
  showNotifications(receivers);
  showResets(filter, rows);
  showBudgets(filter, rows);
  showMoment(view.at);
}

// The focus stays where it was, and so does the row that the reader is looking at, even if the order changes.
async function redraw(near) {
  byId("page").setAttribute("aria-busy", "true");
  while (true) {
    const open = data.instances.filter(instance => view.open.has(instance.name));
    if (open.every(instance => instance.conditions.every(curvesOf))) break;
    await Promise.all(open.map(loadCurves));
  }
  const isOnScreen = node => node.getBoundingClientRect().bottom > 0 && node.getBoundingClientRect().top < innerHeight;
  const watched = near?.closest(".detail") ?? [...document.querySelectorAll(".detail")].find(isOnScreen);
  const anchor = near?.matches(".name") ? near : byId(`row-${ids.get(watched?.instance)}`);
  const top = anchor?.getBoundingClientRect().top;
  const focused = document.activeElement?.id;
  draw();
  if (anchor && byId(anchor.id) && !near?.closest("#controls")) scrollBy(0, byId(anchor.id).getBoundingClientRect().top - top);
  if (focused && document.activeElement?.id != focused) byId(focused)?.focus({ preventScroll: true });
  byId("page").setAttribute("aria-busy", "false");
}

// The browser's Back button undoes it.
function change(carryOut, near) {
  carryOut();
  if (address() != (location.hash || "#")) history.pushState(null, "", address());
  return redraw(near);
}

function setMoment(time) {
  view.at = time;
  history.replaceState(null, "", address());
  showMoment(time);
}

// The time under the pointer. Where the track has steps, it is the nearest real one.
function timeAt(event, track) {
  const box = track.getBoundingClientRect();
  const time = view.from + clamp((event.clientX - box.left) / box.width, 0, 1) * (view.to - view.from);
  const steps = track.steps ?? (track.instance && stepsOf(track.instance));
  if (!steps) return Math.round(time);
  const { first, last } = stepsInView(steps);
  return timeOfStep(steps, Math.max(0, Math.min(last, Math.max(first, stepAt(steps, time + steps.step / 2)))));
}

function showTip(event, track) {
  const tip = byId("tip");
  const time = track && timeAt(event, track);
  const text = track?.describe?.(time);
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = `${showTime(time)}\n${text}`;
  tip.style.left = "0";
  tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 16)}px`;
  const below = event.clientY + 18;
  tip.style.top = `${below + tip.offsetHeight > innerHeight ? event.clientY - tip.offsetHeight - 12 : below}px`;
}

function endDrag() {
  drag?.box.remove();
  drag = null;
}

function tap(event, track) {
  const time = timeAt(event, track);
  const group = track.groupAt?.(time);
  if (group) return change(() => zoomAround(group));
  if (track.instance && !view.open.has(track.instance.name)) {
    view.at = time;
    return change(() => view.open.add(track.instance.name), byId(`open-${ids.get(track.instance)}`));
  }
  if (track.instance) setMoment(time);
  showTip(event, track);
}

addEventListener("pointerdown", event => {
  const track = event.target.closest(".track");
  byId("tip").hidden = true;
  endDrag();
  if (track && event.button == 0 && event.isPrimary) {
    drag = { track, x: event.clientX, from: timeAt(event, track), box: element("div", { className: "selection" }) };
  }
});

addEventListener("pointermove", event => {
  const track = drag?.track ?? event.target.closest(".track");
  showTip(event, track);
  showMoment(track?.instance ? timeAt(event, track) : view.at);
  if (drag && Math.abs(event.clientX - drag.x) >= LEAST_DRAG) {
    const [left, right] = [drag.from, timeAt(event, track)].map(shareOf).sort((a, b) => a - b);
    drag.box.style.cssText = `left: ${100 * left}%; width: ${100 * (right - left)}%`;
    track.append(drag.box);
  }
});

addEventListener("pointerup", event => {
  if (!drag) return;
  const { track, x, from } = drag;
  endDrag();
  byId("tip").hidden = true;
  if (Math.abs(event.clientX - x) < LEAST_DRAG) return tap(event, track);
  const to = timeAt(event, track);
  change(() => zoomTo(Math.min(from, to), Math.max(from, to)), track);
});

addEventListener("pointercancel", endDrag);
addEventListener("scroll", () => byId("tip").hidden = true);

addEventListener("click", async event => {
  const control = event.target.closest("button, input");
  if (!control?.change) return;
  await change(control.change, control);
  if (control.leadsTo) byId(control.leadsTo).scrollIntoView();
});

addEventListener("input", ({ target }) => {
  if (target.type == "range") setMoment(timeOfStep(stepsOf(target.instance), Number(target.value)));
  if (target.id == "sort") change(() => view.sort = target.value, target);
  if (target.id == "filter") {
    view.match = target.value;
    history.replaceState(null, "", address());
    redraw(target);
  }
});

// A time that is typed passes through other valid times on its way, so it counts only on Enter or on leaving the field.
function takeTime(field) {
  field.isTyped = false;
  const typed = fromWallClock(Date.parse(`${field.value}Z`));
  if (Number.isNaN(typed) || field.value == wallClock(view[field.id])) return;
  const time = clamp(typed, data.from, data.to);
  const length = view.to - view.from;
  if (field.id == "from") change(() => setSpan(time, time < view.to ? view.to : Math.min(time + length, data.to)), field);
  else change(() => setSpan(time > view.from ? view.from : Math.max(time - length, data.from), time), field);
}

for (const field of [byId("from"), byId("to")]) {
  field.addEventListener("keydown", ({ key }) => key == "Enter" ? takeTime(field) : field.isTyped = true);
  field.addEventListener("pointerdown", () => field.isTyped = false);
  field.addEventListener("change", () => field.isTyped || takeTime(field));
  field.addEventListener("blur", () => takeTime(field));
}

addEventListener("keydown", event => {
  const isTyping = event.target.matches("select, input:not([type=range], [type=checkbox])");
  if (isTyping || event.ctrlKey || event.metaKey || event.key.length != 1) return;
  const move = Object.values(MOVES).find(({ keys }) => keys.includes(event.key));
  if (move) change(move.change, event.target);
});

addEventListener("popstate", () => {
  readAddress();
  redraw();
});

let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth != drawnWidth) redraw();
  drawnWidth = innerWidth;
});

// Paper has no button for the rest of a list.
addEventListener("beforeprint", () => {
  expanded.add("rows").add("episode").add("gap").add("notes");
  draw();
});

byId("controls").addEventListener("submit", event => event.preventDefault());
byId("controls").addEventListener("focusout", () => setTimeout(showControls));
byId("share").addEventListener("click", async ({ target }) => {
  try {
    await navigator.clipboard.writeText(location.href);
    target.textContent = "Copied";
    setTimeout(() => target.textContent = "Copy link", 2000);
  } catch {
    prompt("This link restores the view:", location.href);
  }
});

function suggestions() {
  const matchers = new Set(data.alerts.map(alert => `alertname=${JSON.stringify(alert.name)}`));
  for (const { labels } of data.instances) {
    for (const [name, value] of Object.entries(labels)) matchers.add(`${name}=${JSON.stringify(value)}`);
  }
  return [...matchers].slice(0, MOST_SUGGESTIONS).sort().map(value => element("option", { value }));
}

for (const [id, move] of Object.entries(MOVES)) byId(id).change = move.change;
if (hasSeconds) byId("from").step = byId("to").step = 1;
byId("suggestions").append(...suggestions());
byId("page").hidden = false;
showLegend();
readAddress();
await redraw();
if (location.hash.includes("open=")) document.querySelector(".detail")?.previousSibling.scrollIntoView();
