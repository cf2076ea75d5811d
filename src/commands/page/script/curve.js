// Unpacks what `engine/curve.rs` packs.

const VERDICTS = ["no data", "too few samples", "no error series", "samples of the wrong type", "NaN", "false", "true"];
const SKIP = VERDICTS.length, EXACT = SKIP + 1;
const EXPONENT_BIAS = 400;

const packedCurves = byId("curves").textContent.split(" ");
const unpacked = new Map();

function valueOf(code) {
  if (code == 0) return 0;
  const least = 10 ** (data.digits - 1);
  const magnitude = Math.abs(code);
  const exponent = Math.floor(magnitude / (9 * least)) - EXPONENT_BIAS - (data.digits - 1);
  return Math.sign(code) * Number(`${least + magnitude % (9 * least)}e${exponent}`);
}

// `values` has NaN at the steps without one. `verdicts` lists the step from which each holds.
function decode(bytes, count) {
  const values = new Float64Array(count).fill(NaN);
  const verdicts = [{ step: 0, verdict: VERDICTS[0] }];
  let position = 0, step = 0, code = 0;
  // Bitwise operators would stop at 32 bits.
  const number = () => {
    let total = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = bytes[position++];
      total += (byte % 128) * weight;
      if (byte < 128) return total;
    }
  };
  while (position < bytes.length) {
    const token = number(), half = Math.floor(token / 2);
    if (token % 2 == 0) {
      code += half % 2 == 0 ? half / 2 : -(half + 1) / 2;
      values[step++] = valueOf(code);
    } else if (half == SKIP) {
      step += number();
    } else if (half == EXACT) {
      values[step++] = new DataView(bytes.buffer).getFloat64(position, true);
      position += 8;
    } else {
      verdicts.push({ step, verdict: VERDICTS[half] });
    }
  }
  return { values, verdicts };
}

// Those of the new rules, and then those of the old rules that say something else.
function conditionsOf({ conditions, before }) {
  const isNew = old => conditions.some(it => it.expr == old.expr && it.values == old.values && it.limits == old.limits);
  return [...conditions, ...before?.conditions.filter(old => !isNew(old)) ?? []];
}

// Must come before `curvesOf`.
async function loadCurves(instance) {
  for (const condition of conditionsOf(instance)) {
    if (unpacked.has(condition)) continue;
    const unpack = async place => decode(await inflate(packedCurves[place]), condition.steps.count);
    const limits = condition.limits == null ? null : (await unpack(condition.limits)).values;
    unpacked.set(condition, { ...await unpack(condition.values), limits });
  }
}

const curvesOf = condition => unpacked.get(condition);
