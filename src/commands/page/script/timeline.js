// An instance's states over time, and the words for what is drawn.

const BAND_HEIGHT = 22;
// From where to where each kind of stretch is drawn. They differ in shape, so that colour is never needed. Later ones
// cover earlier ones.
const BANDS = {
  inactive: [0, 16], unknown: [11, 16], pending: [7, 16], firing: [0, 16], mild: [3, 16], held: [0, 16], kept: [0, 16], gap: [0, 5],
  gained: [17, 21], lost: [17, 21], changed: [18, 20], incident: [3, 17], missed: [3, 17], episode: [7, 13], outage: [3, 17], notified: [7, 14],
  "gained tall": [4, 16], "lost tall": [4, 16], "changed tall": [4, 16], "gap tall": [4, 16],
};
const CHANGE_WORDS = { gained: "gained", lost: "lost", changed: "moved" };

const cross = x => `M${(x - 2).toFixed(1)} 17.5l4 4m0-4l-4 4`;

function band(stretchesByKind, properties, marks = [], ...overlays) {
  const paths = Object.entries(BANDS).map(([kind, heights]) => [kind, boxes(stretchesByKind.get(kind) ?? [], heights)]);
  return track(BAND_HEIGHT, [...paths, ...marks], properties, ...overlays);
}

// A sample of one kind, for the legend.
function key(kind) {
  const sample = it => [it, box({ left: 0, right: 18 }, BANDS[it])];
  const paths = {
    gap: [sample("inactive"), sample("gap")],
    kept: [sample("firing"), sample("kept")],
    false: [sample("firing"), ["false", cross(9)]],
  };
  return svg(18, BAND_HEIGHT, paths[kind] ?? [sample(kind)], "key");
}

const firingKind = instance => isMild(instance) ? "mild" : "firing";
// When a firing was kept from its receivers.
const keptSpans = firing => firing.heard?.notTold ? [firing] : firing.heard?.heldBack ?? [];

const absence = instance => instance.before ? "not in the new rules" : "not in the replay";

function stateInWords(instance, time) {
  const state = instance.states.findLast(stretch => stretch.from <= time)?.state ?? (instance.isAbsent ? absence(instance) : "not evaluated yet");
  const gap = instance.gaps.find(({ from, to }) => from <= time && (time < to || to == data.to));
  return gap ? `${state}; ${gap.text} since ${showTime(gap.from)}` : state;
}

// What there is to say of a firing beside its times, in sentences.
function remarksOn(firing) {
  return [
    firing.beganEarlier && "It had begun before the replay did.",
    !firing.isOver && "It was not over when the replay ended.",
    firing.doubtful && "Doubtful: it began while a window was barely filled.",
    firing.isFalse && "False: it belongs to no incident.",
    firing.heard && `Alertmanager: ${firing.heard.answer}.`,
  ].filter(Boolean);
}

// What is drawn of `instance` under a pointer at `time`. Of things that cover one another, the gravest counts.
function pointAt(instance, time) {
  const { steps } = instance.alert;
  const ofState = state => instance.states.filter(stretch => stretch.state == state);
  const [firing] = drawnAt(instance.firings, time);
  const [gap] = drawnAt(instance.gaps, time);
  const [stretch] = [ofState("pending"), ofState("unknown"), instance.states].flatMap(stretches => drawnAt(stretches, time));
  const drawn = firing ?? (stretch?.state != "pending" && gap || stretch);
  const snapped = nearestStep(steps, drawn ? clamp(time, drawn.from, Math.max(drawn.from, drawn.to - steps.step)) : time);
  const lines = [instance.name];
  if (firing) {
    const isHeld = stateInWords(instance, snapped).startsWith("held");
    const hold = firing.heard?.heldBack.find(it => it.from <= snapped && snapped < it.to);
    lines.push(`firing ${showSpan(firing)}${isHeld ? ", and held here" : ""}`, ...remarksOn(firing));
    if (hold && !firing.heard.notTold) lines.push(`Here it is ${hold.cause}.`);
  } else {
    lines.push(stretch ? `${stretch.state} ${showSpan(stretch)}` : stateInWords(instance, snapped));
  }
  if (gap) lines.push(`${gap.text} ${showSpan(gap)}`);
  lines.push(...drawnAt(instance.changes, time).slice(0, 1).map(change => sentence(change.text)));
  return { time: snapped, text: lines.join("\n") };
}

function falseMarks({ firings }) {
  let outline = "", last = -Infinity;
  for (const { left, right } of firings.filter(it => it.isFalse && touchesView(it)).map(extentOf)) {
    const middle = (left + right) / 2;
    if (middle - last < 3) continue;
    outline += cross(middle);
    last = middle;
  }
  return ["false", outline];
}

// `drawn` is `instance`, or its old version.
function stateBand(instance, drawn = instance) {
  const byKind = groupBy(drawn.states, stretch => stretch.state == "firing" ? firingKind(drawn) : stretch.state);
  byKind.set("gap", drawn.gaps).set("kept", drawn.firings.flatMap(keptSpans));
  for (const [kind, changes] of groupBy(drawn.changes, change => change.kind)) byKind.set(kind, changes);
  return band(byKind, { instance, point: time => pointAt(drawn, time) }, [falseMarks(drawn)]);
}

// The server's firings. Those that agree with the replay are drawn at the replay's times.
function serverBand(instance) {
  const { differences } = instance;
  const differs = firing => differences.some(({ replay }) => replay && replay.from <= firing.to && firing.from <= replay.to);
  const agreeing = instance.firings.filter(firing => !differs(firing));
  const firings = [...agreeing, ...differences.map(it => it.server).filter(Boolean)].sort((a, b) => a.from - b.from);
  const point = time => {
    const [difference] = drawnAt(differences, time);
    return { time, text: difference?.text ?? "The server agrees with the replay here." };
  };
  return band(new Map([["inactive", [data]], [firingKind(instance), firings], ["changed", differences]]), { instance, point });
}
