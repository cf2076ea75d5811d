// A timeline for each instance.

const FEW_ROWS = 400;
// On paper the ruler cannot stay in view, so it is repeated.
const ROWS_UNDER_A_RULER = 20;

// For each alert, the labels that tell its instances apart.
const tellingByAlert = new Map([...groupBy(instances, it => it.alert.title)].map(([title, some]) => [title, tellingLabels(some)]));

// The labels that tell the instance apart come first. The others are cut off where they do not fit.
function nameOf(instance, shared) {
  const names = subjectOf(instance).filter(name => !shared.includes(name));
  const isTelling = name => tellingByAlert.get(instance.alert.title).includes(name);
  const own = [element("b", {}, instance.alert.title), ` ${showPairs(instance.labels, names.filter(isTelling))} `];
  const rest = showPairs(instance.labels, names.filter(name => !isTelling(name)));
  return [element("span", { className: "own" }, own), element("span", { className: "rest soft" }, rest)];
}

function countsOf({ began, timeFiring, timeUnseen, falseOnes, untold }) {
  if (view.sort == "unseen") return `${showLength(timeUnseen)} unseen`;
  const part = (className, some, word) => some.length > 0 ? [" ", element("span", { className }, `${some.length} ${word}`)] : [];
  let fired = "";
  if (began.length > 0) fired = `${began.length}× ${showLength(timeFiring)}`;
  else if (timeFiring > 0) fired = `on already, ${showLength(timeFiring)}`;
  return [fired, ...part("false-count", falseOnes, "false"), ...part("untold-count", untold, "not told")];
}

// The instance's row, and below it those of the old rules and of the server, where they differ.
function timelinesOf(own, shared) {
  const { instance, before, hasChanged, differences } = own;
  const isOpen = view.open.has(instance.name);
  const toggle = () => isOpen ? view.open.delete(instance.name) : view.open.add(instance.name);
  const properties = { className: "link name", title: instance.name, "aria-expanded": isOpen };
  const name = action(`open-${instance.id}`, toggle, nameOf(instance, shared), properties);
  const aside = (className, text, picture, count) => row({ className: `aside ${className}` }, element("span", { className: "name" }, text), picture, count);
  const oldBand = () => before ? stateBand(instance, instance.before) : band(new Map(), { point: time => ({ time, text: "not in the old rules" }) });
  return element("div", { className: "timelines", id: `row-${instance.id}` },
    row({ className: "instance" }, name, stateBand(instance), instance.isAbsent ? absence(instance) : countsOf(own)),
    hasChanged ? aside("old", before ? "before the change" : "new with the change", oldBand(), before && countsOf(before)) : null,
    differences.length > 0 ? aside("server", "on the server", serverBand(instance), counted(differences.length, "difference")) : null);
}

// The rows that are worth a look at first, and the words for the others.
function unfolded(rows) {
  const isWhole = view.from == data.from && view.to == data.to;
  const hasChanges = rows.some(it => it.hasChanged);
  const hasNews = it => hasChanges ? it.hasChanged : it.firings.length + it.differences.length > 0;
  if (rows.length <= HANDFUL || view.sort == "unseen" || !rows.some(hasNews)) return { notable: rows, words: null };
  const notable = rows.filter(it => hasNews(it) || view.open.has(it.instance.name));
  const what = hasChanges ? "did not change" : isWhole ? "never fired" : "did not fire in view";
  return { notable, words: notable.length < rows.length ? `${counted(rows.length - notable.length, "instance")} ${what}` : null };
}

function severityHeading(rows) {
  const { instance } = rows[0];
  const name = instance.severity == null ? "no severity" : printable(instance.severity);
  const firings = counted(sum(rows, it => it.began.length), "firing");
  return element("p", { className: "severity" }, key(firingKind(instance)), element("b", {}, name), element("span", { className: "soft" }, ` ${firings}`));
}

function showRows(rows) {
  const shared = sharedLabels(rows.map(it => it.instance));
  const { notable, words } = unfolded(rows);
  const wanted = view.showsQuiet ? rows : notable;
  const { shown, more } = firstFew("rows", wanted, FEW_ROWS, "instance");
  const isOpen = it => view.open.has(it.instance.name);
  const listed = [...shown, ...wanted.slice(shown.length).filter(isOpen)];
  // A handful of timelines stay side by side, and their charts follow them.
  const isTogether = rows.length <= HANDFUL;
  const all = groupBy(rows, it => it.instance.severity);
  const nodes = [];
  for (const [severity, own] of groupBy(listed, it => it.instance.severity)) {
    if (data.severities.some(it => it.name != null)) nodes.push(severityHeading(all.get(severity)));
    own.forEach((it, place) => {
      if (isPrinting && !isTogether && place % ROWS_UNDER_A_RULER == 0) nodes.push(rulerRow());
      nodes.push(timelinesOf(it, shared), isOpen(it) && !isTogether ? detail(it) : null);
    });
  }
  const fold = action("fold", () => view.showsQuiet = !view.showsQuiet, view.showsQuiet ? "Hide them" : "Show them");
  nodes.push(more, words && element("p", { className: "more soft", id: "folded" }, `${words}${view.showsQuiet ? "" : ", and are folded away"}. `, fold));
  if (isTogether) nodes.push(...listed.filter(isOpen).map(it => detail(it, heading(it.instance.name))));
  byId("rows").replaceChildren(element("div", {}, rows.length > 0 ? nodes : element("p", {}, "No instance to show.")));
  return shared;
}

function showLegend() {
  const drawn = versions.flatMap(version => version.instances);
  const has = test => drawn.some(test);
  const hasState = state => has(it => it.states.some(stretch => stretch.state == state));
  const entries = [
    ["inactive", "inactive", true],
    ["unknown", "unknown", hasState("unknown")],
    ["pending", "pending", hasState("pending")],
    ["firing", "firing", has(it => !isMild(it))],
    ["mild", `firing, as ${data.severities.filter(it => it.isMild).map(it => printable(it.name)).join(" or ")}`, has(isMild)],
    ["held", "held", hasState("held")],
    ["kept", "kept from the receivers", has(it => it.firings.some(firing => keptSpans(firing).length > 0))],
    ["false", "false: of no incident", has(it => it.firings.some(firing => firing.isFalse))],
    ["gap", "data missing", has(it => it.gaps.length > 0)],
    ...Object.entries(CHANGE_WORDS).map(([kind, word]) => [kind, word, data.changes.some(change => change.kind == kind)]),
  ];
  byId("legend").replaceChildren(...entries.filter(([, , occurs]) => occurs).map(([kind, words]) => element("span", {}, key(kind), words)));
}
