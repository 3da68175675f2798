// Shorter spellings of functions' names, to show and to search.

/** @typedef {import("../data/data.js").Entry} Entry */
/** @typedef {{text: string, depth: number, shown: boolean}} Token */

const NAME_TOKENS = /operator(?:\(\)|<=>|<<=?|>>=?|[<>]=?|->\*?)|->|::|[<(>)]|\w+|[^]/g;
const WHOLE_NAME_LIMIT = 40;

/**
 * The outermost brackets have depth 0. If the brackets do not pair up, so has everything.
 * @param {string} name @returns {Token[]}
 */
function tokensOf(name) {
  let depth = 0, paired = true;
  const texts = name.replace(/\(anonymous namespace\)::|\[abi:\w+\]/g, "").match(NAME_TOKENS) || [];
  const tokens = texts.map((text) => {
    if (text === ">" || text === ")") depth--;
    if (depth < 0) paired = false;
    const token = { text, depth, shown: !depth };
    if (text === "<" || text === "(") depth++;
    return token;
  });
  return paired && !depth ? tokens : [{ text: name, depth: 0, shown: true }];
}

/** @param {Token[]} tokens */
function spell(tokens) {
  return tokens.map(({ text, shown }, i) => shown ? text : tokens[i - 1].shown ? "…" : "").join("");
}

/**
 * Shows the first word at which the names differ, and so on among those that share it.
 * @param {Token[][]} names
 */
function showDifferences(names) {
  const pending = [{ alike: names, at: 0 }];
  for (let next; (next = pending.pop());) {
    const { alike } = next, [first] = alike;
    let { at } = next;
    if (alike.length < 2) continue;
    while (at < first.length && alike.every((other) => other[at]?.text === first[at].text)) at++;
    if (alike.every((other) => at >= other.length)) continue;
    for (const tokens of alike) {
      for (let i = at; tokens[i]?.depth; i++) {
        tokens[i].shown = true;
        if (/\w/.test(tokens[i].text)) break;
      }
    }
    for (const group of groupBy(alike, (tokens) => tokens[at]?.text).values()) {
      pending.push({ alike: group, at: at + 1 });
    }
  }
}

/** @template Item, Key @param {Item[]} items @param {(item: Item) => Key} keyOf */
export function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item), group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/**
 * Sets the `family` of those that will be shortened: all that could get the same short name.
 * @param {Entry[]} functions
 */
export function findFamilies(functions) {
  // Rust's <T as Trait>::method has what matters inside the brackets.
  const long = functions.filter(({ name }) => name.length > WHOLE_NAME_LIMIT && name[0] !== "<");
  for (const family of groupBy(long, ({ name }) => name.split(/[<(]/, 1)[0]).values()) {
    for (const entry of family) entry.family = family;
  }
}

/**
 * Leaves out template and function arguments, but for those that tell it from its namesakes.
 * @param {Entry} entry
 */
export function shortName(entry) {
  if (!entry.short && entry.family) {
    const members = entry.family.map((member) => ({ member, tokens: tokensOf(member.name) }));
    for (const alike of groupBy(members, ({ tokens }) => spell(tokens)).values()) {
      showDifferences(alike.map(({ tokens }) => tokens));
    }
    for (const { member, tokens } of members) member.short = spell(tokens);
  }
  return entry.short || entry.name || "(no name)";
}

/** @param {Token[]} tokens */
function withoutBrackets(tokens) {
  return tokens.filter(({ text, depth }) => !depth && !/^[<(>)]$/.test(text))
    .map(({ text }) => text).join("").replace(/( const| &+)+$/, "");
}

/**
 * The name without template or function arguments. Rust's `<A as B>::f` gives `A::f` and `B::f`.
 * @param {string} name
 */
export function plainNames(name) {
  const tokens = tokensOf(name), plain = withoutBrackets(tokens);
  const end = tokens.findIndex(({ depth }, i) => i > 0 && !depth);
  if (name[0] !== "<" || end < 0) return [plain];
  const inside = tokens.slice(1, end).map((token) => ({ ...token, depth: token.depth - 1 }));
  return withoutBrackets(inside).split(" as ").map((type) => type + plain);
}
