// One instance, closely: each condition at each step, and the transitions.

const FEW_TRANSITIONS = 12;

const stepsOf = instance => data.alerts[instance.alert].steps;

function stateInWords(instance, time) {
  const state = instance.states.findLast(stretch => stretch.from <= time)?.state ?? "not evaluated yet";
  const gap = instance.gaps.find(({ from, to }) => from <= time && (time < to || to == data.to));
  return gap ? `${state}; ${gap.text} since ${showTime(gap.from)}` : state;
}

function stateBand(instance) {
  const byKind = groupBy(stretchesOf(instance), stretch => stretch.state);
  byKind.set("gap", instance.gaps.toSorted((a, b) => a.from - b.from));
  return band(byKind, time => `${instance.name}\n${stateInWords(instance, time)}`, instance);
}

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

function conditionFigure(instance, condition, id) {
  const steps = stepsOf(instance);
  const { values, verdicts, limits } = curvesOf(condition);
  const constant = condition.comparison?.constant ?? null;
  const span = extremes(values, steps);
  const bounds = curve => Object.values(extremes(curve, steps) ?? {}).map(step => curve[step]);
  const scale = scaleOf([...bounds(values), ...(limits ? bounds(limits) : []), constant ?? 0], Math.abs(constant) / 10);
  const shade = isWanted => boxes(verdictStretches(verdicts, steps, isWanted), [0, CHART_HEIGHT]);
  const paths = [
    ["blank", shade(verdict => verdict != "true" && verdict != "false")],
    ["holds", shade(verdict => verdict == "true")],
    ["limit", limits ? line(limits, steps, scale) : constant != null && `M0 ${scale.y(constant)}H${WIDTH}`],
    ["value", line(values, steps, scale)],
    ["dots", dots(values, steps, scale)],
  ];
  let peak = null;
  if (span) {
    const time = timeOfStep(steps, span.highest);
    peak = action(`peak-${id}`, () => view.at = time, `highest: ${showNumber(values[span.highest])} at ${showTime(time)}`);
  }
  const caption = element("figcaption", {}, element("span", { className: "reading", condition }), peak);
  return element("figure", {}, caption, chart(paths, scale, { instance }));
}

function transitionList(instance, id) {
  const inView = instance.transitions.filter(({ time }) => isInView(time));
  const listed = inView.filter(transition => view.showsMinor || !transition.minor);
  const { shown, more } = firstFew(`transitions-${id}`, listed, FEW_TRANSITIONS, "transition");
  const rows = shown.map(({ time, state, cause, conditions }) => [
    action(`transition-${id}-${time}`, () => view.at = time, showTime(time)),
    [key(state), state],
    [cause, element("pre", { className: "soft" }, conditions)],
  ]);
  return element("div", { className: "transitions" }, listed.length ? table(rows) : "No transitions in view.", more);
}

function checkbox(id, field, text) {
  const change = () => view[field] = !view[field];
  return element("label", {}, element("input", { id, type: "checkbox", checked: view[field], change }), ` ${text}`);
}

function labelChips(instance, id) {
  const chip = ([name, value], place) => {
    const matcher = `${/^\w+$/.test(name) ? name : `"${name}"`}="${value.replace(/["\\]/g, "\\$&")}"`;
    const narrow = () => view.match = view.match.includes(matcher) ? view.match : `${view.match} ${matcher}`.trim();
    return action(`chip-${id}-${place}`, narrow, printable(matcher), { title: "Show only instances with this label" });
  };
  const labels = [["alertname", data.alerts[instance.alert].name], ...Object.entries(instance.labels)];
  return element("div", { className: "chips" }, labels.map(chip));
}

function detail(instance, id) {
  const { first, last } = stepsInView(stepsOf(instance));
  const slider = element("input", { id: `slider-${id}`, type: "range", min: first, max: last, instance, "aria-label": "Step" });
  return element("div", { className: "detail", instance },
    labelChips(instance, id),
    element("p", { className: "moment" }),
    instance.conditions.map((condition, place) => conditionFigure(instance, condition, `${id}-${place}`)),
    element("figure", {}, stateBand(instance)),
    axis(byId("page").clientWidth),
    slider,
    element("p", { className: "options soft" },
      checkbox(`log-${id}`, "isLog", "logarithmic scale"),
      checkbox(`minor-${id}`, "showsMinor", "changes between inactive and unknown"),
      `Dashed is the threshold, red is true and grey is unknown. Values are those of real steps, to ${data.digits} digits.`),
    transitionList(instance, id));
}

// Shows every open instance at its last step up to `time`. Without a time in view, that is where it first fires there.
function showMoment(time) {
  for (const node of document.querySelectorAll(".detail")) {
    const { instance } = node;
    const steps = stepsOf(instance);
    const wanted = time != null && isInView(time) ? time : instance.firings.find(it => isInView(it.from))?.from ?? view.to;
    const step = Math.max(0, stepAt(steps, wanted));
    const now = timeOfStep(steps, step);
    const moment = `${showTime(now)}: ${stateInWords(instance, now)}`;
    node.querySelector(".moment").textContent = moment;
    const slider = node.querySelector("input[type=range]");
    slider.value = step;
    slider.setAttribute("aria-valuetext", moment);
    for (const caption of node.querySelectorAll(".reading")) {
      const { verdict, text } = reading(caption.condition, step);
      caption.dataset.verdict = verdict;
      caption.replaceChildren(element("b", {}, verdict), ` ${text}`);
    }
    for (const cursor of node.querySelectorAll(".cursor")) {
      cursor.hidden = !isInView(now);
      cursor.style.left = `${Math.min(99.9, 100 * shareOf(now))}%`;
    }
  }
}
