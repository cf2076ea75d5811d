// The sections beside the overview: notes, episodes, gaps, resets and budgets.

const FEW_ITEMS = 50, FEW_NOTES = 4, FEW_BUDGETS = 3;

function showSection(id, title, ...content) {
  const children = content.flat().filter(Boolean);
  byId(id).replaceChildren(...children.length > 0 ? [element("h2", {}, title), ...children] : []);
}

function showNotes() {
  const { shown, more } = firstFew("notes", data.notes, FEW_NOTES, "note");
  showSection("notes", "Notes", shown.length > 0 && element("ul", {}, shown.map(note => element("li", {}, note))), more);
}

function groupTable(name, groups, describe) {
  const { shown, more } = firstFew(name, groups, FEW_ITEMS, name);
  const cells = group => [
    action(`${name}-${group.id}`, () => zoomAround(group), showTime(group.from), { className: "link", title: "Zoom to it", leadsTo: "overview" }),
    showLength(group.to - group.from),
    describe(group),
  ];
  return groups.length > 0 ? [table(shown.map(cells)), more] : [];
}

function showEpisodes(episodes, rows) {
  const chronic = rows.filter(row => row.firings.some(firing => firing.episode == null)).map(row => row.instance);
  const aside = chronic.length > 0 && element("p", { className: "soft" },
    `Left out, because they fire so often or so long: ${counted(chronic.length, "chronic instance")} of ${showAlerts(chronic)}  ${showLabels(chronic)}`);
  showSection("episodes", "Episodes: firings that overlap in time", groupTable("episode", episodes, describeEpisode), aside);
}

// For each cause, the instances that were unknown for it in view.
function blindLines(rows) {
  const stretches = rows.flatMap(({ instance }) => instance.blind.filter(timeInView).map(it => ({ ...it, instance })));
  return [...groupBy(stretches, stretch => stretch.why)].map(([why, all]) => {
    const instances = [...new Set(all.map(stretch => stretch.instance))];
    const who = `${counted(instances.length, "instance")} of ${showAlerts(instances)}  ${showLabels(instances)}`;
    return element("p", {}, `${why[0].toUpperCase()}${why.slice(1)}, for ${showLength(sum(all, timeInView))} in all: ${who}`);
  });
}

function showGaps(gaps, rows) {
  const blind = data.alerts.filter(alert => !alert.hadData).map(alert => alert.title);
  const failed = data.alerts.filter(alert => alert.hasFailed).map(alert => alert.title);
  const failures = failed.length > 0 && element("p", {}, `Could not be evaluated at some steps: ${failed.join(", ")}`);
  const never = blind.length > 0 && element("p", {}, `${counted(blind.length, "alert")} never had data: ${blind.join(", ")}`);
  const none = gaps.length == 0 && element("p", { className: "soft" }, "No gaps in view.");
  showSection("gaps", "What could not be seen", groupTable("gap", gaps, describeGap), none, blindLines(rows), failures, never);
}

function showResets(filter, rows) {
  const resets = data.resets.filter(reset => isInView(reset.time) && allows(filter, reset.labels, rows));
  showSection("resets", "Resets", resets.length > 0 && element("ul", {}, resets.map(({ text }) => element("li", {}, text))));
}

function budgetFigure(budget) {
  const steps = data.budgetTimes;
  const values = budget.left.map(left => left ?? NaN);
  const scale = scaleOf([100, ...values.filter(Number.isFinite)], 100);
  const paths = [["limit", `M0 ${scale.y(0)}H${WIDTH}`], ["value", line(values, steps, scale)], ["dots", dots(values, steps, scale)]];
  const describe = time => {
    const left = values[stepAt(steps, time)];
    return Number.isFinite(left) ? `${left}% of the budget left` : "nothing counted yet";
  };
  return element("figure", {}, element("figcaption", {}, budget.text), chart(paths, scale, { describe, steps }, "%"));
}

function showBudgets(filter, rows) {
  const left = budget => budget.left.at(-1) ?? Infinity;
  const budgets = data.budgets.filter(budget => allows(filter, budget.labels, rows)).sort((a, b) => left(a) - left(b) || 0);
  const { shown, more } = firstFew("budgets", budgets, FEW_BUDGETS, "budget");
  const about = `The share that is left of the whole replay's allowance, every ${showLength(data.budgetTimes.step)}. ` +
    "The figures are for the whole replay, and the most spent come first.";
  const content = [element("p", { className: "soft" }, about), ...shown.map(budgetFigure), axis(byId("page").clientWidth), more];
  showSection("budgets", "Error budgets", budgets.length > 0 ? content : []);
}
