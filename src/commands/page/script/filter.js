// Labels as the page prints them, and the filter, which reads the same text back.

const MOST_VALUES = 20;
const alertNames = new Set(instances.map(({ alert }) => alert.name.toLowerCase()));

const labelOf = (labels, name) => Object.hasOwn(labels, name) ? labels[name] : "";
// The names of the labels that say what an instance is about.
const subjectOf = ({ labels }) => Object.keys(labels).filter(name => !data.severityLabels.includes(name));

const quoted = text => `"${printable(text.replace(/["\\]/g, "\\$&"))}"`;
const showName = name => /^[\w.]+$/.test(name) ? name : quoted(name);
const showValue = value => /^[\p{L}\p{N}_.:/-]+$/u.test(value) ? value : quoted(value);
const showPairs = (labels, names) => names.map(name => `${showName(name)}=${showValue(labels[name])}`).join(" ");

// `region=us service=auth|cart`: the labels with the fewest values come first, and those in `leftOut` not at all.
function showLabels(some, leftOut) {
  const pairs = some.flatMap(instance => subjectOf(instance).map(name => ({ name, value: instance.labels[name] })));
  const labels = [...groupBy(pairs.filter(({ name }) => !leftOut.includes(name)), pair => pair.name)]
    .map(([name, all]) => ({ name, sets: all.length, values: [...new Set(all.map(pair => pair.value))].sort() }))
    .sort((a, b) => b.sets - a.sets || a.values.length - b.values.length);
  const listed = values => values.length > MOST_VALUES ? `(${values.length} values)` : values.map(showValue).join("|");
  return labels.map(({ name, values }) => `${showName(name)}=${listed(values)}`).join(" ");
}

const showAlerts = some => [...new Set(some.map(instance => instance.alert.title))].join(", ");

// The names of the labels that have one value in all of several instances.
function sharedLabels(some) {
  if (some.length < 2) return [];
  return subjectOf(some[0]).filter(name => some.every(it => labelOf(it.labels, name) == some[0].labels[name]));
}

const sharedByAll = sharedLabels(instances);
const showInstances = some => `${showAlerts(some)}  ${showLabels(some, sharedByAll)}`;

// The names of a few labels that tell some instances apart. A name means more to a reader than an address or an id.
function tellingLabels(some) {
  const isOpaque = name => /^[\d.:]+$|^\[|[\da-f]{8}-[\da-f]{4}-|[\da-f]{24}/.test(labelOf(some[0].labels, name));
  const kinds = names => new Set(some.map(it => JSON.stringify(names.map(name => labelOf(it.labels, name))))).size;
  const ranked = [...new Set(some.flatMap(subjectOf))].map(name => ({ name, isOpaque: isOpaque(name), kinds: kinds([name]) }))
    .sort((a, b) => a.isOpaque - b.isOpaque || b.kinds - a.kinds);
  const telling = [];
  let told = 1;
  for (const { name } of ranked) {
    const withIt = told == some.length ? told : kinds([...telling, name]);
    if (withIt > told) telling.push(name);
    told = withIt;
  }
  return telling.sort();
}

function unquoted(text) {
  if (!/^["']/.test(text)) return text;
  const meaning = (_, code, character) => code ? String.fromCodePoint(parseInt(code, 16)) : { n: "\n", t: "\t" }[character] ?? character;
  return text.replace(/^["']|["']$/g, "").replace(/\\(?:u\{([\da-f]+)\}|(["\\nt]))/g, meaning);
}

// What a matcher's operator and value accept. Throws if a regular expression is none.
function acceptor(operator, written) {
  if (operator.endsWith("~")) {
    const value = unquoted(written);
    const pattern = new RegExp(`^(?:${value.replace(/^\(\?i\)/, "")})$`, value.startsWith("(?i)") ? "si" : "s");
    return it => pattern.test(it);
  }
  if (/^\(.* values\)$/.test(written)) return it => it != "";
  const values = [written, ...(written.match(/"(?:[^"\\]|\\.)*"?|'[^']*'?|[^|]+/g) ?? []).map(unquoted)];
  return it => values.includes(it);
}

// Matchers as in PromQL or as the page prints them, and bare words.
function parseFilter(text) {
  const name = /[^\s,{}=!~"']+|"[^"]*"/.source;
  const value = /\([\d,]+ values\)|(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s,}"'])*/.source;
  const term = new RegExp(`(${name})\\s*(=~|!~|!=|=)\\s*(${value})|([^\\s,{}]+)`, "g");
  const filter = { matchers: [], words: [], alerts: [] };
  for (const [, label, operator, written, bare] of text.matchAll(term)) {
    if (bare) {
      const word = unquoted(bare).toLowerCase();
      (alertNames.has(word) ? filter.alerts : filter.words).push(word);
    } else {
      const accepts = acceptor(operator, written);
      filter.matchers.push({ name: unquoted(label), accepts: it => accepts(it) != operator.startsWith("!") });
    }
  }
  return filter;
}

// An instance has only one alert, so the names of several alerts are alternatives.
function selects({ matchers, words, alerts }, instance) {
  const valueOf = name => name == "alertname" ? instance.alert.name : labelOf(instance.labels, name);
  const has = word => instance.name.toLowerCase().includes(word);
  return matchers.every(it => it.accepts(valueOf(it.name))) && words.every(has) && (alerts.length == 0 || alerts.some(has));
}

// An incident, a budget or a reset has only some of an instance's labels.
function allows(filter, labels, selected) {
  const agrees = instance => Object.keys(labels)
    .every(name => !Object.hasOwn(instance.labels, name) || instance.labels[name] == labels[name]);
  const accepts = it => !Object.hasOwn(labels, it.name) || it.accepts(labels[it.name]);
  return filter.matchers.every(accepts) && (selected.length == instances.length || selected.some(agrees));
}
