// Draws the view, and changes it as the reader asks.

const MOST_SUGGESTIONS = 500;
const MOVES = {
  "zoom-in": { keys: "+=", change: () => zoomBy(1 / 2) },
  "zoom-out": { keys: "-_", change: () => zoomBy(2) },
  earlier: { keys: "[", change: () => pan(-1) },
  later: { keys: "]", change: () => pan(1) },
  whole: { keys: "0", change: () => setSpan(data.from, data.to) },
};

// Whether the latest entry of the history is that of the filter which is being typed.
let isTypingFilter = false;

// Returns the filter.
function showControls() {
  const fields = { filter: view.match, only: view.only, sort: view.sort, from: wallClock(view.from), to: wallClock(view.to) };
  for (const [id, value] of Object.entries(fields)) {
    const isBeingTyped = byId(id).isTyped && document.activeElement == byId(id);
    if (byId(id).value != value && !isBeingTyped) byId(id).value = value;
  }
  byId("filter-error").textContent = "";
  try {
    return parseFilter(view.match);
  } catch (error) {
    byId("filter-error").textContent = `The filter is not applied. ${error.message}`;
    return parseFilter("");
  }
}

// One line across all the timelines, and its time on the ruler.
function showCrosshair(time) {
  const isShown = time != null && isInView(time);
  byId("crosshair").hidden = byId("pointed").hidden = !isShown;
  if (!isShown) return;
  byId("crosshair").style.left = `${byId("axis").offsetLeft + xOf(time)}px`;
  byId("pointed").textContent = showTime(time);
  byId("pointed").style.left = `${clamp(xOf(time) - byId("pointed").offsetWidth / 2, 0, scaleOfTime.width - byId("pointed").offsetWidth)}px`;
}

function draw() {
  const sight = sightOf(showControls());
  setScaleOfTime(byId("axis").clientWidth);
  byId("axis").replaceChildren(axis(), element("span", { id: "pointed", hidden: true }));
  showFigures(sight);
  showWarnings(sight);
  showLanes(sight);
  showScope(sight.rows, showRows(sight.rows));
  showLists(sight);
  showMoment(view.at);
  showCrosshair(view.at);
}

const focusables = () => [...document.querySelectorAll("button, input, select")].filter(node => node.offsetParent != null);

// Returns a function that gives the focus back after a redraw. If its element is gone, the one in its place gets it.
function keepFocus() {
  const focused = document.activeElement;
  const place = focusables().indexOf(focused);
  const isByKeyboard = focused.matches(":focus-visible");
  return () => {
    if (place < 0) return;
    const node = byId(focused.id) ?? focusables()[place] ?? focusables().at(-1);
    if (node != document.activeElement) node.focus({ preventScroll: true });
    if (isByKeyboard && !node.closest("#ruler")) node.scrollIntoView({ block: "nearest" });
  };
}

// Returns a function that scrolls what the reader is looking at back to where it was, even if the order has changed.
function keepPlace(near) {
  const top = node => node.getBoundingClientRect().top;
  const isOnScreen = node => node.getBoundingClientRect().bottom > 0 && top(node) < innerHeight;
  const anchor = near?.closest(".timelines, .detail") ?? [...document.querySelectorAll(".detail")].find(isOnScreen);
  const before = anchor && scrollY > 0 && !near?.closest("#controls, #figures") ? top(anchor) : null;
  return () => {
    if (before != null && byId(anchor.id)) scrollBy(0, top(byId(anchor.id)) - before);
  };
}

// `then` runs once all is drawn.
async function redraw(near, then = () => {}) {
  byId("page").setAttribute("aria-busy", "true");
  while (true) {
    const open = instances.filter(instance => view.open.has(instance.name));
    if (open.every(instance => conditionsOf(instance).every(curvesOf))) break;
    await Promise.all(open.map(loadCurves));
  }
  const restorers = [keepPlace(near), keepFocus()];
  draw();
  // A scrollbar that comes or goes changes the scale.
  if (byId("axis").clientWidth != scaleOfTime.width) draw();
  for (const restore of restorers) restore();
  then();
  byId("page").setAttribute("aria-busy", "false");
}

// An entry of the history that has this state is the page's own, and not a link that was pasted.
const OWN_ENTRY = "own";

// The browser's Back button undoes it.
function change(carryOut, near, then) {
  isTypingFilter = false;
  const before = address();
  carryOut();
  if (address() != before) history.pushState(OWN_ENTRY, "", address());
  return redraw(near, then);
}

function setMoment(instance, time) {
  lookAt(instance, time);
  history.replaceState(OWN_ENTRY, "", address());
  showMoment(time);
  showCrosshair(time);
}

// The focus goes along, so that it stays in view.
function goTo(id) {
  const target = byId(id) ?? byId("overview");
  target.scrollIntoView();
  target.querySelector("button, h2")?.focus({ preventScroll: true });
}

// Shows what the address says. A link from elsewhere opens at the instance that its sender looked at last.
function followAddress() {
  const isLink = history.state != OWN_ENTRY;
  history.replaceState(OWN_ENTRY, "");
  isTypingFilter = false;
  readAddress();
  const last = isLink && location.hash.includes("open=") && instances.find(it => it.name == [...view.open].at(-1));
  return redraw(null, () => {
    const charts = last && byId(`detail-${last.id}`);
    if (charts) goTo(charts.previousSibling.id == `row-${last.id}` ? `row-${last.id}` : charts.id);
  });
}

addEventListener("click", event => {
  const control = event.target.closest("button, input");
  if (control?.change) change(control.change, control, () => control.leadsTo && goTo(control.leadsTo));
});

addEventListener("input", ({ target }) => {
  if (target.type == "range") setMoment(target.instance, timeOfStep(target.instance.alert.steps, Number(target.value)));
  if (Object.hasOwn(CHOICES, target.id)) change(() => view[target.id] = target.value, target);
  if (target.id == "filter") {
    view.match = target.value;
    // All that is typed in one go is one step back.
    if (isTypingFilter) history.replaceState(OWN_ENTRY, "", address());
    else history.pushState(OWN_ENTRY, "", address());
    isTypingFilter = true;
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

addEventListener("popstate", followAddress);

let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth != drawnWidth) redraw();
  drawnWidth = innerWidth;
});

for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    isPrinting = name == "beforeprint";
    draw();
  });
}

byId("filter").addEventListener("change", () => isTypingFilter = false);
byId("controls").addEventListener("submit", event => event.preventDefault());
byId("controls").addEventListener("focusout", () => setTimeout(showControls));
byId("unfold").addEventListener("click", ({ target }) => target.setAttribute("aria-expanded", target.getAttribute("aria-expanded") != "true"));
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
  const matchers = new Set(instances.map(({ alert }) => `alertname=${quoted(alert.name)}`));
  for (const { labels } of instances) {
    for (const [name, value] of Object.entries(labels)) matchers.add(`${showName(name)}=${quoted(value)}`);
  }
  return [...matchers].slice(0, MOST_SUGGESTIONS).sort().map(value => element("option", { value }));
}

for (const [id, move] of Object.entries(MOVES)) byId(id).change = move.change;
for (const [id, choices] of Object.entries(CHOICES)) {
  byId(id).append(...Object.entries(choices).map(([value, { words }]) => element("option", { value }, words)));
  byId(id).parentNode.hidden = byId(id).length < 2;
}
if (hasSeconds) byId("from").step = byId("to").step = 1;
byId("suggestions").append(...suggestions());
byId("page").classList.toggle("judged", data.score != null || hasAlertmanager);
byId("page").classList.toggle("compared", data.old != null);
byId("page").hidden = false;
showSources();
showLegend();
followAddress();
