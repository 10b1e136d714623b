// Ticks and labels for charts. Numbers and dates are written as in the rest of the page, whatever the browser's language.
// `offsets` lists [from this time on, seconds east of UTC], so the browser's own zone plays no part either.

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const MONTH = 30.4 * DAY;
const STEPS = [
  ...[1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14].map((count) => count * DAY),
  ...[1, 2, 3, 6, 12, 24, 60, 120, 240].map((count) => count * MONTH),
];
const FIRST_MONDAY = 4 * DAY;

const grouped = (text) => text.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

// Seven significant digits, and every digit before the point.
export const digits = (value) => grouped(String(Math.abs(value) < 1e7 ? +value.toPrecision(7) : Math.round(value)));

// Round values, each with as many decimals as it takes to tell them apart.
export function valueTicks(low, high, most, areWhole) {
  const least = Math.max((high - low) / most, Math.abs(high) * 1e-12, areWhole ? 1 : 0);
  const step = [1, 2, 5, 10].map((first) => first * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const words = (value) => (decimals > 9 || Math.abs(value) >= 1e13 ? String(+value.toPrecision(13)) : grouped(value.toFixed(decimals)));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step + 0).map((value) => [value, words(value)]);
}

const offsetAt = (time, offsets) => (offsets.findLast(([from]) => from <= time) ?? offsets[0])[1];

function wallClock(time, offsets) {
  const [, day, month, year, clock] = new Date((time + offsetAt(time, offsets)) * 1000).toUTCString().split(" ");
  return { day: `${+day} ${month}`, month, year, clock };
}

export function moment(time, offsets, [start, end]) {
  const { day, year, clock } = wallClock(time, offsets);
  return `${day} ${year}, ${clock.slice(0, end - start > 6 * HOUR ? 5 : 8)}`;
}

// Each is a time and its label, and below that the date or the year wherever it changes.
export function timeTicks([start, end], most, offsets) {
  const step = STEPS.find((each) => (end - start) / each <= most) ?? STEPS.at(-1);
  // An hour that the clocks skip has no tick, and one that they repeat has two.
  const times = offsets.flatMap(([from, offset], at) => {
    const until = offsets[at + 1]?.[0] ?? end;
    return roundTimes(Math.max(from, start) + offset, Math.min(until, end) + offset, step).map((wall) => wall - offset);
  });
  let above;
  return times
    .filter((time, at) => !at || time - times[at - 1] > step / 2)
    .map((time) => {
      const { day, month, year, clock } = wallClock(time, offsets);
      const [label, more] = step < DAY ? [clock.slice(0, step < MINUTE ? 8 : 5), day] : [step < MONTH ? day : month, year];
      return more === above ? [time, label] : [time, label, (above = more)];
    });
}

function roundTimes(start, end, step) {
  const found = [];
  if (step < MONTH) {
    for (let time = Math.ceil((start - FIRST_MONDAY) / step) * step + FIRST_MONDAY; time < end; time += step) found.push(time);
    return found;
  }
  const year = new Date(start * 1000).getUTCFullYear();
  for (let month = 0, time; (time = Date.UTC(year, month) / 1000) < end; month += Math.round(step / MONTH)) {
    if (time >= start) found.push(time);
  }
  return found;
}
