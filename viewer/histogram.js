// Draws durations on a logarithmic scale.
import { clamp, element } from "./dom.js";
import { formatDuration } from "./text/format.js";

/** @typedef {import("./data/data.js").Entry} Entry */

/**
 * The least duration in a bin. Each doubling from 64 ns has eight.
 * @param {number} bin
 */
function binStart(bin) {
  const shift = Math.max(bin >> 3, 1) - 1;
  return (bin - 8 * shift) * 8 * 2 ** shift;
}

/**
 * From 0 to 1.
 * @param {number} ns @param {number} low @param {number} high
 */
function logPosition(ns, low, high) {
  return clamp(Math.log(Math.max(ns, 1) / low) / Math.log(high / low), 0, 1);
}

/** @param {string} tag @param {Record<string, string>} attributes */
function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/**
 * Heights go by the square root of the count, so that one outlier shows beside a million calls.
 * @param {Entry} entry @param {number} low @param {number} high @param {number} columns
 */
export function histogramBars(entry, low, high, columns) {
  const counts = new Array(columns).fill(0);
  const pairs = JSON.parse(`[${entry.histogram}]`);
  for (let i = 0, bin = 0; i < pairs.length; i += 2) {
    bin += pairs[i];
    const [from, to] = [bin, bin + 1].map((edge) =>
      logPosition(clamp(binStart(edge), entry.min, entry.max), low, high) * (columns - 0.001));
    const count = pairs[i + 1];
    if (count < 4 || from === to) {
      counts[Math.floor((from + to) / 2)] += count;
      continue;
    }
    for (let column = Math.floor(from); column < to; column++) {
      counts[column] += count * (Math.min(to, column + 1) - Math.max(from, column)) / (to - from);
    }
  }
  const most = Math.max(...counts);
  const bars = counts.map((count, column) =>
    count ? `M${column} 100v-${(10 + 90 * Math.sqrt(count / most)).toFixed(1)}h.8V100z` : "");
  const svg = svgElement("svg", { class: "bars", viewBox: `0 0 ${columns} 100`, role: "img",
    preserveAspectRatio: "none",
    "aria-label": [entry.min, entry.max].map((ns) => formatDuration(ns, entry)).join(" to ") });
  svg.append(svgElement("path", { d: bars.join("") }));
  return svg;
}

/**
 * With a scale, and a line at one call's duration.
 * @param {Entry} entry @param {number | null} marked
 */
export function histogramFigure(entry, marked) {
  const least = Math.max(entry.resolution / 2, 1);
  const low = Math.max(entry.min, least) / 1.15, high = Math.max(entry.max, least) * 1.15;
  const columns = Math.round(clamp(8 * Math.log2(high / low), 12, 44));
  const plot = element("div", "plot", histogramBars(entry, low, high, columns));
  if (marked !== null) {
    const marker = plot.appendChild(element("i", "marker"));
    marker.style.left = `${100 * logPosition(marked, low, high)}%`;
  }
  const scale = [entry.min, Math.sqrt(low * high), entry.max]
    .map((ns) => element("span", {}, formatDuration(ns, entry)));
  return element("figure", {}, plot, element("figcaption", {}, ...scale));
}
