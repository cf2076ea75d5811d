// One instance, closely: each condition at each step, who heard of each firing, and the transitions.

const FEW_ENTRIES = 12;

// What a condition says at one step, as the text report puts it.
function reading(condition, step) {
  const { values, verdicts, limits } = curvesOf(condition);
  const { comparison, expr } = condition;
  const verdict = verdicts.findLast(change => change.step <= step)?.verdict ?? "no data";
  if (verdict != "true" && verdict != "false") {
    const why = verdict == "NaN" && comparison?.isRatio ? "no traffic" : verdict;
    return { verdict: "unknown", text: `${comparison?.subject ?? expr}: ${why}` };
  }
  const value = values[step];
  const limit = limits ? limits[step] : comparison?.constant ?? NaN;
  if (Number.isNaN(value)) return { verdict, text: expr };
  if (Number.isNaN(limit)) return { verdict, value, text: `${expr} (value ${showNumber(value)})` };
  const [shown, shownLimit] = showDistinctly(value, limit);
  const symbol = verdict == "true" ? comparison.whenTrue : comparison.whenFalse;
  return { verdict, value, text: `${comparison.subject} is ${shown} ${symbol} ${shownLimit}` };
}

function verdictStretches(verdicts, steps, isWanted) {
  const stretches = verdicts.map(({ step, verdict }, place) => {
    const to = place + 1 < verdicts.length ? timeOfStep(steps, verdicts[place + 1].step) : data.to;
    return { from: timeOfStep(steps, step), to, verdict };
  });
  return stretches.filter(({ from, to, verdict }) => isWanted(verdict) && (to > from || from == data.to));
}

function conditionChart(instance, condition, id) {
  const { steps } = condition;
  const { values, verdicts, limits } = curvesOf(condition);
  const constant = condition.comparison?.constant ?? null;
  const span = extremes(values, steps);
  const bounds = curve => Object.values(extremes(curve, steps) ?? {}).map(step => curve[step]);
  const scale = scaleOf([...bounds(values), ...(limits ? bounds(limits) : []), constant ?? 0], Math.abs(constant) / 10);
  const shade = isWanted => boxes(verdictStretches(verdicts, steps, isWanted), [0, CHART_HEIGHT]);
  const { gaps } = condition.isOld ? instance.before : instance;
  const paths = [
    ["blank", shade(verdict => verdict != "true" && verdict != "false")],
    ["holds", shade(verdict => verdict == "true")],
    ["missing", boxes(gaps, [0, CHART_HEIGHT])],
    ["gap", boxes(gaps, [0, 3])],
    ["limit", limits ? line(limits, steps, scale) : constant != null && level(constant, scale)],
    ["value", line(values, steps, scale)],
    ["dots", dots(values, steps, scale)],
  ];
  const caption = [condition.isOld ? element("b", {}, "In the old rules") : null, element("span", { className: "reading", condition })];
  if (span) {
    const time = timeOfStep(steps, span.highest);
    caption.push(action(`peak-${id}`, () => lookAt(instance, time), `highest: ${showNumber(values[span.highest])} at ${showTime(time)}`));
  }
  return chart(caption, paths, scale, { instance, point: time => ({ time: nearestStep(steps, time) }) });
}

const timeLink = (id, instance, time) => action(id, () => lookAt(instance, time), showTime(time));
const heading = text => element("h3", {}, text);

function firingList(instance, firings, id) {
  const { shown, more } = firstFew(`firings-${id}`, firings.filter(touchesView), FEW_ENTRIES, "firing");
  const story = ({ heard }) => {
    const isPlain = heard.notTold == null && heard.events.length == heard.told.length;
    return isPlain ? null : element("pre", { className: "soft" }, heard.events.map(it => `${showMomentOf(it.time)}  ${it.text}`).join("\n"));
  };
  const rows = shown.map(firing => [
    timeLink(`firing-${id}-${firing.from}`, instance, firing.from),
    showLength(firing.to - firing.from),
    [remarksOn(firing).join(" "), firing.heard && story(firing)],
  ]);
  return rows.length > 0 ? element("div", { className: "firings" }, list(rows), more) : null;
}

function transitionList(instance) {
  const listed = instance.transitions.filter(({ time, minor }) => isInView(time) && (view.showsMinor || !minor));
  const { shown, more } = firstFew(`transitions-${instance.id}`, listed, FEW_ENTRIES, "transition");
  const rows = shown.map(({ time, state, cause, conditions }) => [
    timeLink(`transition-${instance.id}-${time}`, instance, time),
    [key(state == "firing" ? firingKind(instance) : state), state],
    [cause, element("pre", { className: "soft" }, conditions)],
  ]);
  return element("div", { className: "transitions" }, listed.length ? list(rows) : "No transitions in view.", more);
}

function checkbox(id, field, text) {
  const change = () => view[field] = !view[field];
  return element("label", {}, element("input", { id, type: "checkbox", checked: view[field], change }), ` ${text}`);
}

function labelChips(instance) {
  const chip = ([name, value], place) => {
    const matcher = `${showName(name)}=${quoted(value)}`;
    const narrow = () => view.match = view.match.includes(matcher) ? view.match : `${view.match} ${matcher}`.trim();
    return action(`chip-${instance.id}-${place}`, narrow, matcher, { title: "Show only instances with this label" });
  };
  return element("div", { className: "chips" }, [["alertname", instance.alert.name], ...Object.entries(instance.labels)].map(chip));
}

// `title` is for charts that do not follow their timeline.
function detail({ instance, hasChanged, differences }, title) {
  const { id } = instance;
  const { first, last } = stepsInView(instance.alert.steps);
  const slider = element("input", { id: `slider-${id}`, type: "range", min: first, max: last, instance, "aria-label": "Step" });
  const options = element("div", { className: "options soft" },
    checkbox(`log-${id}`, "isLog", "logarithmic scale"), checkbox(`minor-${id}`, "showsMinor", "list changes between inactive and unknown"));
  // Otherwise the transitions say it all.
  const firings = data.score || data.old || hasAlertmanager ? firingList(instance, instance.firings, id) : null;
  const oldFirings = hasChanged && instance.before ? firingList(instance, instance.before.firings, `old-${id}`) : null;
  return element("div", { className: "detail", id: `detail-${id}`, instance },
    title,
    labelChips(instance),
    element("p", { className: "moment" }),
    conditionsOf(instance).map((condition, place) => conditionChart(instance, condition, `${id}-${place}`)),
    row({ className: "steering" }, options, slider),
    element("p", { className: "soft" }, "Dashed is the threshold. Red is true, grey is unknown, and a blue tint is a gap in the data. " +
      `Values are those of real steps, to ${data.digits} digits.`),
    [...differences, ...mishapsOf(new Set([instance]))].map(({ text }) => element("p", {}, text)),
    firings && [heading("Firings"), firings],
    oldFirings && [heading("Firings of the old rules"), oldFirings],
    instance.isAbsent ? null : [heading("Transitions"), transitionList(instance)]);
}

// Shows every open instance at its last step up to `time`. Without a time in view, that is where it first fires there.
function showMoment(time) {
  for (const node of document.querySelectorAll(".detail")) {
    const { instance } = node;
    const { steps } = instance.alert;
    const first = [...instance.changes, ...instance.firings].find(it => isInView(it.from));
    const step = Math.max(0, stepAt(steps, time != null && isInView(time) ? time : first?.from ?? view.to));
    const now = timeOfStep(steps, step);
    const old = instance.before ? `; with the old rules, ${stateInWords(instance.before, now)}` : "";
    const moment = `${showTime(now)}: ${stateInWords(instance, now)}${old}`;
    node.querySelector(".moment").textContent = moment;
    const slider = node.querySelector("input[type=range]");
    slider.value = step;
    slider.setAttribute("aria-valuetext", moment);
    for (const caption of node.querySelectorAll(".reading")) {
      const { verdict, text } = reading(caption.condition, Math.max(0, stepAt(caption.condition.steps, now)));
      caption.dataset.verdict = verdict;
      caption.replaceChildren(element("b", {}, verdict), ` ${text}`);
    }
    for (const cursor of node.querySelectorAll(".cursor")) {
      cursor.hidden = !isInView(now);
      cursor.style.left = `${Math.min(99.9, 100 * shareOf(now))}%`;
    }
  }
}
