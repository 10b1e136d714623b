// Draws what /chart gives, as SVG. A chart has one line for each address in its `data-chart`.
// Colours come from classes in style.css, and times are in seconds.

import { digits, moment, timeTicks, valueTicks } from "./axes.js";

const REDRAW_MS = 10000;
const [TOP, FOOT, RIGHT, DIGIT] = [8, 40, 8, 7]; // pixels
const SHORTEST_DRAG = 12;

export async function keepDrawn(place, ask) {
  if (Date.now() - (place.drawnAt ?? 0) < REDRAW_MS) return;
  const answers = await Promise.all(place.dataset.chart.split(" ").map((url) => ask(url)));
  if (answers.some((answer) => !answer.ok)) throw new Error("a chart was refused");
  const lines = await Promise.all(answers.map((answer) => answer.json()));
  (place.chart ??= new Chart(place)).show(lines);
  place.drawnAt = Date.now();
}

function add(parent, tag, attributes, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

const known = (values) => values.filter((each) => each != null);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// The stretches of [times, values, lows, highs] between its breaks, each as a list of points.
function stretches([times, ...columns]) {
  const found = [[]];
  times.forEach((time, at) => (columns[0][at] == null ? found.push([]) : found.at(-1).push([time, ...columns.map((each) => each[at])])));
  return found.filter((points) => points.length);
}

class Chart {
  constructor(place) {
    this.place = place;
    this.at = null; // the time under the cursor
    new ResizeObserver(() => place.clientWidth && place.clientWidth !== this.width && this.draw()).observe(place);
    place.addEventListener("keydown", (event) => this.step(event));
    place.addEventListener("pointerdown", (event) => this.startDrag(event));
    place.addEventListener("pointermove", (event) => this.follow(event));
    place.addEventListener("pointerup", (event) => this.zoom(event));
    place.addEventListener("pointercancel", () => this.endDrag());
    place.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.point(null));
  }

  show(lines) {
    this.lines = lines;
    this.range = [lines[0].range[0], Math.max(...lines.map((line) => line.range[1]))];
    this.times = [...new Set(lines.flatMap((line) => [...line.history[0], ...(line.forecast?.[0] ?? [])]))].sort((a, b) => a - b);
    this.draw();
  }

  // A forecast's band is left out, since a young node's is so wide that it would flatten the history.
  reach() {
    const values = this.lines.flatMap(({ history, live, forecast }) =>
      known([...history[2], ...history[3], ...(live ? [live[1] - live[2], live[1] + live[2]] : []), ...(forecast?.[1] ?? [])]),
    );
    const [low, high] = values.length ? [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))] : [0, 1];
    const margin = (high - low) * 0.1 || Math.abs(high) * 0.01 || 1;
    return [low - margin, high + margin];
  }

  draw() {
    const { place, lines, range } = this;
    const [width, bottom] = [(this.width = place.clientWidth), place.clientHeight - FOOT];
    const isBinary = lines.every((line) => line.binary);
    const [low, high] = isBinary ? [-0.2, 1.2] : this.reach();
    const levels = isBinary ? [[0, "off"], [1, "on"]] : valueTicks(low, high, (bottom - TOP) / 30, lines[0].stepped);
    const left = 10 + DIGIT * Math.max(3, ...levels.map(([, words]) => words.length));
    const across = width - left - RIGHT;
    const x = (this.x = (time) => +(left + ((time - range[0]) / (range[1] - range[0])) * across).toFixed(1));
    const y = (value) => +clamp(bottom - ((value - low) / (high - low)) * (bottom - TOP), -1e4, 1e4).toFixed(1);
    this.timeAt = (pixel) => range[0] + clamp((pixel - left) / across, 0, 1) * (range[1] - range[0]);

    place.replaceChildren();
    const svg = add(place, "svg", { width, height: bottom + FOOT, "aria-hidden": true });
    for (const [value, words] of levels) {
      add(svg, "path", { class: "grid", d: `M${left},${y(value)}h${across}` });
      add(svg, "text", { class: "level", x: left - 6, y: y(value) + 4 }, words);
    }
    for (const [time, ...rows] of timeTicks(range, across / 62, lines[0].offsets)) {
      add(svg, "path", { class: "grid", d: `M${x(time)},${TOP}V${bottom}` });
      rows.forEach((words, row) => add(svg, "text", { class: "time", x: clamp(x(time), 0, width - 3.5 * words.length), y: bottom + 22 + 14 * row }, words));
    }
    const ticks = (name, times, top) => add(svg, "path", { class: name, d: times.map((time) => `M${x(time)},${top}v5`).join("") });
    ticks("gaps", lines.flatMap((line) => line.gaps), TOP - 6);
    if (lines.length === 1) ticks("sent", lines[0].sent, bottom + 2);

    const plot = add(svg, "svg", { x: left, y: TOP, width: across + RIGHT, height: bottom - TOP, viewBox: `${left} ${TOP} ${across + RIGHT} ${bottom - TOP}` });
    // All faults are one shape, so where they are dense they are no darker.
    const faults = lines.flatMap((line) => line.faults).map(([start, end]) => `M${x(start) - 1},${TOP}H${x(end) + 1}V${bottom}H${x(start) - 1}z`);
    add(plot, "path", { class: "faults", d: faults.join("") });
    add(plot, "path", { class: "thresholds", d: lines.flatMap((line) => line.thresholds).map((level) => `M${left},${y(level)}h${across}`).join("") });
    lines.forEach(({ history, forecast, live }, at) => {
      const group = add(plot, "g", { class: `line-${at}` });
      curve(add(group, "g", { class: "history" }), history, x, y);
      if (forecast && lines.length === 1) curve(add(group, "g", { class: "forecast" }), forecast, x, y);
      if (live) add(group, "path", { class: "live", d: `M${x(live[0])},${y(live[1] - live[2])}V${y(live[1] + live[2])}` });
      if (live) add(group, "circle", { class: "live", cx: x(live[0]), cy: y(live[1]), r: 3 });
    });
    this.cursor = add(svg, "rect", { class: "cursor", y: TOP, height: bottom - TOP, width: 0 });
    this.point(this.at);
  }

  // Puts the cursor at a time, and says in words what is there, or else how far the readings range.
  point(time) {
    this.at = time;
    this.cover(time == null ? 0 : this.x(time), time == null ? 0 : 1);
    const parts = this.lines.map((line) => (this.lines.length > 1 ? `${line.name}: ` : "") + (time == null ? extremes(line) : reading(line, time, this.range)));
    const when = time == null ? "" : `${moment(time, this.lines[0].offsets, this.range)}${this.lines.length > 1 ? "\n" : ": "}`;
    this.place.nextElementSibling.textContent = when + parts.join("\n");
  }

  cover(from, width) {
    this.cursor.setAttribute("x", from);
    this.cursor.setAttribute("width", width);
  }

  step(event) {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!way || event.altKey || !this.times.length) return;
    event.preventDefault();
    const at = this.at == null ? this.times.length : this.times.findLastIndex((time) => time <= this.at);
    this.point(this.times[clamp(at + way * (event.shiftKey ? 20 : 1), 0, this.times.length - 1)]);
  }

  pixel(event) {
    return event.clientX - this.place.getBoundingClientRect().left;
  }

  startDrag(event) {
    if (event.button) return;
    this.follow(event);
    this.draggedFrom = this.pixel(event);
    this.place.setPointerCapture(event.pointerId);
  }

  follow(event) {
    const pixel = this.pixel(event);
    if (this.draggedFrom != null) return this.cover(Math.min(pixel, this.draggedFrom), Math.abs(pixel - this.draggedFrom) || 1);
    const time = this.timeAt(pixel);
    const nearest = this.times.reduce((best, each) => (Math.abs(each - time) < Math.abs(best - time) ? each : best), Infinity);
    this.point(Math.abs(this.x(nearest) - pixel) < SHORTEST_DRAG ? nearest : time);
  }

  endDrag() {
    this.draggedFrom = null;
    this.point(this.at);
  }

  zoom(event) {
    const [start, end] = [this.draggedFrom ?? this.pixel(event), this.pixel(event)].sort((a, b) => a - b);
    this.endDrag();
    if (end - start < SHORTEST_DRAG || !this.place.dataset.zoom) return;
    const [startMs, endMs] = [start, end].map((pixel) => Math.round(this.timeAt(pixel) * 1000));
    location.assign(`${this.place.dataset.zoom}&start=${startMs}&end=${Math.max(endMs, startMs + 10000)}`);
  }
}

function curve(group, columns, x, y) {
  const found = stretches(columns);
  const through = (points, column) => points.map((point) => `${x(point[0])},${y(point[column])}`).join(" ");
  add(group, "path", { class: "band", d: found.map((points) => `M${through(points, 3)} ${through(points.toReversed(), 2)}z`).join("") });
  add(group, "path", { class: "mean", d: found.map((points) => `M${through(points, 1)}${points.length > 1 ? "" : "h.1"}`).join("") });
}

function extremes({ history, binary }) {
  const [lows, highs] = history.slice(2).map(known);
  if (!lows.length) return "No readings in this range";
  const [low, high] = [Math.min(...lows), Math.max(...highs)];
  if (binary) return low === high ? `${low ? "On" : "Off"} throughout` : "On and off";
  return `Between ${digits(low)} and ${digits(high)}`;
}

function reading({ history, forecast, binary, stepped }, time, [start, end]) {
  const isAhead = forecast && time >= forecast[0][0] && !history[0].includes(time);
  const columns = isAhead ? forecast : history;
  const at = columns[0].findLastIndex((each) => each <= time);
  const [, value, low, high] = columns.map((column) => column[at]);
  const hasEnded = columns[1][at + 1] == null && time - columns[0][at] > (end - start) / 400;
  if (value == null || hasEnded) return "no reading";
  if (binary) return value ? "on" : "off";
  return `${isAhead ? "forecast " : ""}${digits(value)}${stepped && low === high ? "" : ` (${digits(low)} to ${digits(high)})`}`;
}
