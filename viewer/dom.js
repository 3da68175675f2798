// Makes elements. Strings only ever become text nodes, so no name can turn into markup.

/** @typedef {Node | string | null | false} Child */

/** @param {Child[]} children */
export function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes a string is the class
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  if (typeof attributes === "string") made.className = attributes;
  else for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...present(children));
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string | Record<string, string>} attributes @param {() => void} action
 * @param {Child[]} children
 */
export function button(attributes, action, ...children) {
  const made = element("button", attributes, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * Rows with no value are left out.
 * @param {[string, Child][]} rows
 */
export function factList(rows, className = "facts") {
  return element("dl", className, ...rows.filter((row) => row[1]).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

/** @param {MouseEvent} event @param {Child[]} children */
export function showTip(event, ...children) {
  const tip = byId("tip");
  tip.replaceChildren(...present(children));
  tip.hidden = false;
  const below = event.clientY + 18;
  const top = below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 8;
  const left = Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8);
  tip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export function hideTip() {
  byId("tip").hidden = true;
}

/**
 * Runs the action for a key that is pressed in `target` with no modifier but Shift.
 * @param {HTMLElement} target @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function bindKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const typing = event.target instanceof HTMLInputElement && event.target.type === "search";
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented ||
        (typing && event.target !== target) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    action(event);
  });
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
