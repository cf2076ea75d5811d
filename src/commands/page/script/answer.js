// The top of the page: the answer in a few figures, what makes it doubtful, and where it came from.

// `only` is the kind of row that choosing the figure leaves.
function figure(id, value, words, { detail, isBad, only } = {}) {
  const content = [element("b", {}, String(value)), element("span", {}, words), detail ? element("small", {}, detail) : null];
  const className = isBad ? "answer bad" : "answer";
  if (!only) return element("div", { id: `figure-${id}`, className }, content);
  const properties = { className, "aria-pressed": view.only == only, title: `Show only ${KINDS_OF_ROW[only].words}` };
  return action(`figure-${id}`, () => view.only = view.only == only ? "all" : only, content, properties);
}

const linkTo = (section, text) => action(`to-${section}`, () => {}, text, { className: "link", leadsTo: section });
const plural = (count, noun) => count == 1 ? noun : `${noun}s`;

function changeFigures({ changes }) {
  return Object.entries(CHANGE_WORDS).map(([kind, word]) => {
    const count = countOf(kind, changes);
    return figure(kind, count, `${plural(count, "firing")} ${word}`, { isBad: kind == "lost" && count > 0 && !data.score, only: (count > 0 || view.only == kind) && kind });
  });
}

function incidentFigure({ incidents }) {
  const caught = field => incidents.filter(it => it[field] == "caught").length;
  const others = incidents.filter(it => it.outcome != "caught");
  const value = `${oldAndNew(caught("was"), caught("outcome"))} of ${incidents.length}`;
  const isBad = others.some(it => it.outcome != "masked");
  return figure("incidents", value, `${plural(incidents.length, "incident")} caught${isNarrowed() ? " by any alert" : ""}`, { detail: tally(others, it => it.outcome), isBad });
}

function notificationFigure({ receivers, oldReceivers }) {
  const [old, now] = [oldReceivers ?? receivers, receivers].map(all => all.flatMap(it => it.ofFiring));
  const atNight = oldAndNew(...[old, now].map(all => all.filter(it => it.atNight).length));
  return figure("notifications", oldAndNew(old.length, now.length), `${plural(now.length, "notification")} of firing`, { detail: `${atNight} at night` });
}

function serverFigure({ differences }) {
  const { same, firings } = data.server;
  const isPart = isNarrowed() || view.from > data.from || view.to < data.to;
  const detail = isPart && `in the whole replay; ${counted(differences.length, "difference")} in view`;
  return figure("server", `${same} of ${firings}`, "agree with the server", { detail, isBad: same < firings, only: same < firings && "server" });
}

function showFigures(sight) {
  const { rows, oldRows, gaps } = sight;
  const both = field => oldAndNew(...[data.old ? oldRows : rows, rows].map(some => sum(some, it => it[field].length)));
  const began = rows.flatMap(it => it.began.map(() => it.instance));
  const bySeverity = began.some(it => it.severity != null) ? tally(began, it => printable(it.severity ?? "other")) : "";
  const earlier = earlierIn(rows);
  const detail = [bySeverity, earlier > 0 && `${earlier} more had begun before`].filter(Boolean).join("; ");
  const whyUntold = tally(rows.flatMap(it => it.untold), it => it.heard.notTold.split(",")[0]);
  const falseOnes = sum(rows, it => it.falseOnes.length);
  const isPlain = !data.score && !data.old && !hasAlertmanager;
  const figures = [
    data.old && changeFigures(sight),
    data.score && incidentFigure(sight),
    figure("firings", both("began"), `${earlier > 0 ? "new " : ""}${plural(began.length, "firing")}`, { detail }),
    isPlain && figure("instances", `${rows.filter(it => it.firings.length > 0).length} of ${rows.length}`, `${plural(rows.length, "instance")} fired`),
    isPlain && figure("time", showLength(sum(rows, it => it.timeFiring)), "firing", { detail: rows.length > 1 && "summed over instances" }),
    data.score && figure("false", both("falseOnes"), `false ${plural(falseOnes, "firing")}`, { detail: "of no incident", only: "false" }),
    hasAlertmanager && notificationFigure(sight),
    hasAlertmanager && !(data.old && both("untold") == "0") && figure("untold", both("untold"), "told to nobody", { detail: whyUntold, only: "untold" }),
    !data.old && data.server?.firings > 0 && serverFigure(sight),
    !data.old && gaps.length > 0 && figure("gaps", gaps.length, `${plural(gaps.length, "gap")} in the data`),
  ];
  byId("figures").replaceChildren(...figures.flat().filter(Boolean));
}

function showWarnings({ rows, outages, mishaps }) {
  const titles = test => data.new.alerts.filter(test).map(alert => alert.title);
  const some = names => names.length > 4 ? `${names.slice(0, 3).join(", ")} and ${names.length - 3} more` : names.join(", ");
  const [failed, blind] = [titles(it => it.hasFailed), titles(it => !it.hadData)];
  const doubtful = sum(rows, it => it.began.filter(firing => firing.doubtful).length);
  const sentences = [
    failed.length > 0 && `${some(failed)} could not be evaluated at some steps.`,
    blind.length > 0 && `${some(blind)} never had data.`,
    outages.length == 1 && `The server was down ${showSpan(outages[0])}.`,
    outages.length > 1 && `The server was down ${outages.length} times, for ${showLength(sum(outages, it => it.to - it.from))} in all.`,
    doubtful > 0 && `${counted(doubtful, "firing")} began while a window was barely filled, and may not be real.`,
    data.whenCompiled,
  ].filter(Boolean);
  const parts = [
    ...sentences,
    mishaps.length > 0 && linkTo("mishaps", `${counted(mishaps.length, "thing")} went wrong in Alertmanager.`),
    data.notes.length > 0 && linkTo("notes", `This result has ${counted(data.notes.length, "note")}.`),
  ].filter(Boolean);
  byId("warnings").replaceChildren(...parts.length > 0 ? [element("p", {}, parts.flatMap(part => [part, " "]))] : []);
}

function showScope(rows, shared) {
  const conditions = [view.match && `match ${view.match}`, view.only != "all" && `are ${KINDS_OF_ROW[view.only].words}`];
  const sentences = [
    isNarrowed() && `${rows.length} of ${counted(instances.length, "instance")} ${conditions.filter(Boolean).join(" and ")}. Firings and notifications are counted for only these.`,
    shared.length > 0 && `All ${rows.length} instances have ${showPairs(rows[0].instance.labels, shared)}.`,
  ];
  byId("span").textContent = `from ${showTime(view.from)} to ${showTime(view.to)} ${data.zone}`;
  byId("scope").textContent = sentences.filter(Boolean).join(" ");
}

// What no choice of the reader's changes.
function showSources() {
  const both = field => !data.old || data.old[field] == data.new[field] ? data.new[field] : `${data.new[field]} (before: ${data.old[field]})`;
  const sentences = [
    `Rules: ${both("rules")}.`,
    data.origin && `Data: ${data.origin}.`,
    hasAlertmanager && `Alertmanager: ${both("alertmanager")}.`,
  ];
  byId("title").textContent = printable(data.lead?.title ?? (data.old ? "Before and after the change" : "Replay"));
  byId("sources").textContent = sentences.filter(Boolean).join(" ");
  const doubts = data.cannotTell.length > 0 && `The data cannot tell all that the change does, as ${data.cannotTell.join(", and ")}.`;
  const [answer, ...reasons] = (data.lead?.answer ?? []).map(text => `${printable(text)}. `);
  const lines = [answer && [element("b", {}, answer), reasons.join(""), linkTo("report", "The whole report")], doubts && element("b", {}, doubts)];
  byId("lead").replaceChildren(...lines.filter(Boolean).map(line => element("p", {}, line)));
}
