// The sections below the timelines.

const FEW_ITEMS = 20, FEW_NOTES = 4, FEW_BUDGETS = 3;
const REASONS = ["first", "new alerts", "repeat", "new resolved", "all resolved"];
const HEADINGS_EXPLAINED = {
  detected: "from its start to the first firing",
  reset: "from its end until the last firing is over",
  notified: "from its start until somebody was told",
};
const OUTCOMES_EXPLAINED = {
  masked: "no new firing began, as an alert was on already",
  missed: "no alert fired",
};

function showSection(id, title, ...content) {
  const children = content.flat().filter(Boolean);
  byId(id).replaceChildren(...children.length > 0 ? [element("h2", { id: `${id}-title`, tabIndex: -1 }, title), ...children] : []);
}

const aside = text => element("p", { className: "soft" }, text);
const explained = (text, meaning) => meaning ? [text, element("small", {}, meaning)] : text;

function zoomLink(id, span, text = showTime(span.from)) {
  const zoom = () => {
    zoomAround(span);
    if (span.instance) lookAt(span.instance, span.from);
  };
  return action(id, zoom, text, { className: "link", title: "Zoom to it", leadsTo: span.instance ? `row-${span.instance.id}` : "overview" });
}

// Spans of time in order, each with a link that zooms to it.
function spanList(noun, spans, cellsOf) {
  const { shown, more } = firstFew(noun, spans, FEW_ITEMS, noun);
  return spans.length > 0 ? [list(shown.map((span, place) => [zoomLink(`${noun}-${span.id ?? place}`, span), ...cellsOf(span)])), more] : [];
}

const withLength = describe => span => [showLength(span.to - span.from), describe(span)];

function showNotes() {
  const { shown, more } = firstFew("notes", data.notes, FEW_NOTES, "note");
  showSection("notes", "Notes", shown.length > 0 && element("ul", {}, shown.map(note => element("li", {}, note))), more);
}

function showScore({ incidents }) {
  if (!data.score) return;
  const { shown, more } = firstFew("incident", incidents, FEW_ITEMS, "incident");
  const cells = it => {
    const [name, , outcome, ...others] = it.cells;
    const meaning = it.whyNotTold ?? OUTCOMES_EXPLAINED[it.outcome] ?? OUTCOMES_EXPLAINED[it.was];
    return [name, zoomLink(`incident-${it.id}`, it), explained(outcome, meaning), ...others];
  };
  const header = data.score.header.map(title => explained(title, HEADINGS_EXPLAINED[title]));
  const totals = aside(`In the whole replay, ${data.score.headline}; ${data.score.totals.join("; ")}. ` +
    "Precision is the share of firings that belong to an incident, and recall the share of incidents that were caught." +
    (hasAlertmanager ? " These notifications include the all-clears." : "") + (isNarrowed() ? " The filter picks incidents, but they are scored on all alerts." : ""));
  showSection("score", "Incidents", totals, shown.length > 0 && table(header, shown.map(cells)), more);
}

function showReceivers({ receivers, oldReceivers }) {
  const cells = ({ name, sent, ofFiring, unsent }) => {
    const old = oldReceivers ? oldReceivers.find(it => it.name == name)?.ofFiring ?? [] : ofFiring;
    const both = test => oldAndNew(old.filter(test).length, ofFiring.filter(test).length);
    const byReason = sent.toSorted((a, b) => REASONS.indexOf(a.reason) - REASONS.indexOf(b.reason));
    return [name, both(() => true), both(it => it.atNight), tally(byReason, it => it.reason), tally(unsent, it => it.why)];
  };
  const header = ["receiver", explained("notifications", "that something is firing"), "at night", "all that it got, by reason", "firings not sent"];
  const active = receivers.filter(it => it.sent.length + it.unsent.length > 0);
  showSection("receivers", "Receivers", active.length > 0 && table(header, active.map(cells)));
}

function showNotifications({ receivers }) {
  const all = receivers.flatMap(receiver => receiver.sent).sort((a, b) => a.time - b.time);
  const { shown, more } = firstFew("notifications", all, FEW_ENTRIES, "notification");
  const cells = (it, place) => [zoomLink(`notification-${place}`, it, showMomentOf(it.time)), `${it.name}, ${it.reason}: ${it.text}`];
  showSection("notifications", "Notifications", hasAlertmanager && (all.length > 0 ? [list(shown.map(cells)), more] : aside("None in view.")));
}

function showTotals({ rows }) {
  const cells = own => [
    own[0].instance.alert.title,
    [...new Set(own.map(it => printable(it.instance.severity ?? "")))].join(", "),
    [String(sum(own, it => it.began.length)), earlierIn(own) > 0 && ` and ${earlierIn(own)} on already`],
    `${own.filter(it => it.firings.length > 0).length} of ${own.length}`,
    showLength(sum(own, it => it.timeFiring)),
  ];
  const fired = [...groupBy(rows, it => it.instance.alert.title).values()].filter(own => own.some(it => it.firings.length > 0));
  const { shown, more } = firstFew("alerts", fired, FEW_ITEMS, "alert");
  const header = ["alert", "severity", "firings", "instances that fired", explained("time firing", "summed over instances")];
  showSection("totals", "Alerts that fired", rows.length > HANDFUL && fired.length > 0 && [table(header, shown.map(cells)), more]);
}

function showEpisodes({ episodes, rows }) {
  const chronic = rows.filter(it => it.firings.some(firing => firing.episode == null)).map(it => it.instance);
  const leftOut = chronic.length > 0 &&
    aside(`Left out, because they fire so often or so long: ${counted(chronic.length, "instance")} of ${showInstances(chronic)}`);
  showSection("episodes", "Episodes: firings that overlap in time", spanList("episode", episodes, withLength(describeEpisode)), leftOut);
}

// For each cause, the instances that were unknown for it in view.
function blindLines(rows) {
  const stretches = rows.flatMap(({ instance }) => instance.blind.filter(timeInView).map(it => ({ ...it, instance })));
  return [...groupBy(stretches, stretch => stretch.why)].map(([why, all]) => {
    const some = [...new Set(all.map(stretch => stretch.instance))];
    const who = `${counted(some.length, "instance")} of ${showInstances(some)}`;
    return element("p", {}, `${why[0].toUpperCase()}${why.slice(1)}, for ${showLength(sum(all, timeInView))} in all: ${who}`);
  });
}

function showGaps({ gaps, rows }) {
  const line = (words, test) => {
    const titles = data.new.alerts.filter(test).map(alert => alert.title);
    return titles.length > 0 && element("p", {}, `${words}: ${titles.join(", ")}`);
  };
  showSection("gaps", "What could not be seen", spanList("gap", gaps, withLength(describeGap)), gaps.length == 0 && aside("No gaps in view."),
    blindLines(rows), line("Could not be evaluated at some steps", it => it.hasFailed), line("Never had data", it => !it.hadData));
}

function showResets({ isAllowed }) {
  const resets = data.resets.filter(reset => isInView(reset.time) && isAllowed(reset.labels));
  const content = [aside("A reset is a request to let go of a latch."), element("ul", {}, resets.map(({ text }) => element("li", {}, text)))];
  showSection("resets", "Resets", resets.length > 0 && content);
}

function budgetChart(budget) {
  const steps = data.budgetTimes;
  const values = budget.left.map(left => left ?? NaN);
  const scale = scaleOf([100, ...values.filter(Number.isFinite)], 100);
  const paths = [["limit", level(0, scale)], ["value", line(values, steps, scale)], ["dots", dots(values, steps, scale)]];
  const point = pointed => {
    const time = nearestStep(steps, pointed), left = values[stepAt(steps, time)];
    return { time, text: `${showTime(time)}\n${Number.isFinite(left) ? `${left}% of the budget left` : "nothing counted yet"}` };
  };
  return chart(budget.text, paths, scale, { point }, "%");
}

function showBudgets({ isAllowed }) {
  const left = budget => budget.left.at(-1) ?? Infinity;
  const budgets = data.budgets.filter(budget => isAllowed(budget.labels)).sort((a, b) => left(a) - left(b) || 0);
  const { shown, more } = firstFew("budgets", budgets, FEW_BUDGETS, "budget");
  const about = `The share that is left of the whole replay's allowance, every ${showLength(data.budgetTimes.step)}. ` +
    "The figures are for the whole replay, and the most spent come first.";
  showSection("budgets", "Error budgets", budgets.length > 0 && [aside(about), ...shown.map(budgetChart), rulerRow(), more]);
}

function showLists(sight) {
  showSection("report", "The command's report", data.lead && element("div", { className: "wide" }, element("pre", {}, data.lead.text)));
  showNotes();
  showScore(sight);
  showSection("mishaps", "What went wrong in Alertmanager", spanList("mishap", sight.mishaps, mishap => [mishap.text]));
  showSection("changes", "Changes", spanList("change", sight.changes, change => [describeChange(change)]));
  showSection("differences", "Where the server differs", spanList("difference", sight.differences, difference => [difference.text]));
  for (const show of [showReceivers, showTotals, showEpisodes, showGaps, showNotifications, showResets, showBudgets]) show(sight);
}
