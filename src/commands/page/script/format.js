// Times and numbers in words.

const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const hasSeconds = data.new.alerts.some(({ steps }) => steps.step % MINUTE != 0 || steps.start % MINUTE != 0);

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count == 1 ? "" : "s"}`;

// How far the report's zone, not the reader's, is ahead of UTC.
const offsetAt = time => (data.offsets.findLast(offset => offset.from <= time) ?? data.offsets[0]).ahead;
const fromWallClock = wall => wall - offsetAt(wall - offsetAt(wall));
const wallClock = (time, withSeconds = hasSeconds) => new Date(time + offsetAt(time)).toISOString().slice(0, withSeconds ? 19 : 16);

// Of what happens between steps.
const showMomentOf = time => showTime(time, true);

function showTime(time, withSeconds = hasSeconds) {
  const text = wallClock(time, withSeconds).replace("T", " ");
  if (data.offsets.length == 1) return text;
  // Where the clocks change, a time of day may come twice.
  const ahead = offsetAt(time);
  return `${text}${ahead < 0 ? "-" : "+"}${new Date(Math.abs(ahead)).toISOString().slice(11, 16)}`;
}

function showLength(length) {
  const unit = length >= DAY ? HOUR : length >= HOUR ? MINUTE : SECOND;
  let rest = Math.round(length / unit) * unit;
  let text = "";
  for (const [name, size] of [["d", DAY], ["h", HOUR], ["m", MINUTE], ["s", SECOND]]) {
    if (rest >= size) text += Math.floor(rest / size) + name;
    rest %= size;
  }
  return text || "0s";
}

// `from 2026-01-02 03:38 to 05:53 (2h15m)`
function showSpan({ from, to }) {
  const [start, end] = [showTime(from), showTime(to)];
  return `from ${start} to ${end.slice(0, 10) == start.slice(0, 10) ? end.slice(11) : end} (${showLength(to - from)})`;
}

const oldAndNew = (old, now) => old == now ? `${now}` : `${old} → ${now}`;
const sentence = clause => `${clause[0].toUpperCase()}${clause.slice(1)}.`;

// `3 inhibited, 1 silenced`
const tally = (items, wordOf) => [...groupBy(items, wordOf)].map(([word, all]) => `${all.length} ${word}`).join(", ");

function showNumber(value, digits = data.digits) {
  if (!Number.isFinite(value)) return value > 0 ? "+Inf" : "-Inf";
  return String(Number(value.toPrecision(digits)));
}

// With as many digits as it takes to tell the two apart.
function showDistinctly(value, limit) {
  for (let digits = data.digits; ; digits++) {
    const shown = [showNumber(value, digits), showNumber(limit, digits)];
    if (shown[0] != shown[1] || value == limit || digits == 17) return shown;
  }
}

// Control characters and those that turn text round are spelled out.
const printable = text => text.replace(/[\p{Cc}\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu,
  character => `\\u{${character.codePointAt(0).toString(16)}}`);
