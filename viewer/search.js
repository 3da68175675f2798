// What the search box accepts: part of a name as it is, as it is shown or as `fluoro slow` takes
// it; a glob; or a regular expression.
import { baseName } from "./text/format.js";
import { plainNames, shortName } from "./text/names.js";

/** @param {string} text */
function quotePattern(text) {
  return text.replace(/\W/g, "\\$&");
}

/** @param {string} source */
function tryPattern(source) {
  try {
    return new RegExp(source, "i");
  } catch (error) {
    return null;
  }
}

/** @param {string} glob */
function globPattern(glob) {
  const parts = glob.split(/\*+/).map((part) => part.replace(/\[!?[^\]]+\]|\W/g, (text) =>
    text === "?" ? "." : text.length > 1 ? text.replace("[!", "[^") : `\\${text}`));
  // Each inner part keeps its first match. Trying the others could take for ever, and never helps.
  return tryPattern(`^${parts.map((part, i) => !i ? part
    : i < parts.length - 1 ? `(?=(.*?${part}))(?:\\${i})` : `.*${part}`).join("")}$`);
}

export class Search {
  /** @param {string} query */
  constructor(query) {
    this.query = query;
    this.literal = new RegExp(quotePattern(query), "i");
    // Without any operator it is a path, such as /api/v1/.
    const isExpression = /^\/.*[\\^$*+?()[\]{}|].*\/$/.test(query);
    this.expression = isExpression ? tryPattern(query.slice(1, -1)) : null;
    this.isBroken = isExpression && !this.expression;
    this.glob = !isExpression && /[*?[]/.test(query) ? globPattern(query) : null;
    // The commands shorten names with "..".
    this.plain = new RegExp(quotePattern(query.replace(/[<(]\.{2,3}[>)]/g, "")), "i");
    this.needsSpellings = /::|[*?[<(…]/.test(query);
  }

  /** @param {string} text */
  matchesText(text) {
    return this.literal.test(text) || !!this.expression?.test(text) || !!this.glob?.test(text);
  }

  /** @param {import("./data/data.js").Entry} entry */
  matches(entry) {
    if (this.matchesText(entry.name) || this.matchesText(baseName(entry.file))) return true;
    if (!this.needsSpellings || entry.kind !== "function") return false;
    entry.plain = entry.plain || plainNames(entry.name);
    return this.matchesText(shortName(entry)) ||
      entry.plain.some((name) => this.plain.test(name) || this.matchesText(name));
  }
}
