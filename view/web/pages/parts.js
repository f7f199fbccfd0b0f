// What the pages of a run's profile share.
import { h, segmented, swatch } from "../lib/dom.js";
import { formatBytes, formatCount, formatPercent, formatSeconds } from "../lib/format.js";
import { functionColor } from "../lib/palette.js";

/** @typedef {import("../lib/dom.js").Child} Child */
/** @typedef {import("../shell/page.js").Context} Context */
/** @typedef {{name: string, group: string}} Named */

/** @type {Record<string, (value: number) => string>} */
export const FORMATS = { seconds: formatSeconds, bytes: formatBytes, count: formatCount };

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * A C++ name without its parameters.
 * @param {string} name
 */
export function shortName(name) {
  const end = /\)( const)?$/.exec(name)?.index ?? 0;
  for (let i = end, depth = 0; i > 0; i--) {
    depth += Number(name[i] === ")") - Number(name[i] === "(");
    if (depth === 0) return name.slice(0, i);
  }
  return name;
}

/** @param {Named} named */
export function colorOf({ name, group }) {
  return functionColor(name, group);
}

/** @param {Named} named */
export function functionLabel(named) {
  return h(
    "span",
    { class: "function", title: named.name },
    swatch(colorOf(named)),
    h("span", { class: "ellipsis" }, shortName(named.name)),
  );
}

/** @param {number} share */
export function cssPercent(share) {
  return `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;
}

/**
 * @param {number} share from 0 to 1
 * @param {string} [color]
 */
export function meter(share, color = "var(--accent)") {
  return h("span", { class: "meter" }, h("span", { style: { width: cssPercent(share), background: color } }));
}

/**
 * @param {string} title
 * @param {Child | Child[]} beside the title
 * @param {...(Child | Child[])} content
 */
export function card(title, beside, ...content) {
  return h("section", { class: "card", "aria-label": title }, h("header", {}, h("h2", {}, title), beside), ...content);
}

/** @param {Child} text */
export function hint(text) {
  return h("span", { class: "hint muted ellipsis" }, text);
}

/** @param {Child} text */
export function remark(text) {
  return h("p", { class: "remark muted" }, text);
}

/**
 * @param {string[]} headings those that begin with "#" are above numbers
 * @param {HTMLElement[]} rows
 */
export function table(headings, rows) {
  const cells = headings.map((text) => h("th", { class: text.startsWith("#") && "number" }, text.replace(/^#/, "")));
  return h("table", {}, h("thead", {}, h("tr", {}, cells)), h("tbody", {}, rows));
}

/** @param {Child} value */
export function numberCell(value) {
  return h("td", { class: "number" }, value);
}

/**
 * The cell that takes the room that the others leave.
 * @param {...Child} content
 */
export function wideCell(...content) {
  return h("td", { class: "wide ellipsis" }, content);
}

/** @param {import("../lib/run.js").Build} build */
export function progressOf({ stage, fraction }) {
  return h(
    "div",
    { class: "building", role: "status" },
    h(
      "span",
      { class: "muted" },
      stage ? `${capitalised(stage)}: ${formatPercent(fraction ?? 0)}` : "The analysis follows the timeline's index",
    ),
    meter(fraction ?? 0),
  );
}

/** @param {number | undefined} unixSeconds */
export function formatDate(unixSeconds) {
  return unixSeconds
    ? new Date(1000 * unixSeconds).toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" })
    : "";
}

/**
 * Runs `load` now and whenever one of the state's `keys` changes. Its signal aborts when a later call supersedes it.
 * @param {Context} context
 * @param {string[]} keys
 * @param {(signal: AbortSignal) => Promise<void>} load
 * @returns {() => void} runs it again
 */
export function follow(context, keys, load) {
  let life = new AbortController();
  const watched = () => JSON.stringify(keys.map((key) => context.store.state[key]));
  let seen = "";
  const again = () => {
    life.abort();
    life = new AbortController();
    seen = watched();
    load(life.signal).catch(context.fail);
  };
  context.store.subscribe(() => watched() !== seen && again(), context.signal);
  context.signal.addEventListener("abort", () => life.abort());
  again();
  return again;
}

/**
 * A field whose text is a key of the state; "/" goes to it, and Escape clears and leaves it.
 * @param {Context} context
 * @param {string} key
 * @param {string} placeholder
 */
export function searchField(context, key, placeholder) {
  const { store } = context;
  const field = h("input", {
    type: "search",
    placeholder,
    "aria-label": placeholder,
    spellcheck: "false",
    oninput: () => store.set({ [key]: field.value }, key),
  });
  // Firefox does not clear a search field by itself.
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    store.set({ [key]: undefined });
    field.blur();
  });
  const show = () => {
    if (field.value !== (store.state[key] ?? "")) field.value = store.state[key] ?? "";
  };
  store.subscribe(show, context.signal);
  show();
  context.addKeys([{ keys: ["/"], does: placeholder, run: () => field.focus() }]);
  return field;
}

/**
 * A choice that is a key of the state. The first is the default.
 * @param {Context} context
 * @param {string} key
 * @param {Record<string, string>} labels by value
 */
export function switchOf(context, key, labels) {
  const { store } = context;
  const [first] = Object.keys(labels);
  const { element, show } = segmented(labels, (value) => store.set({ [key]: value === first ? undefined : value }));
  store.subscribe((state) => show(state[key] ?? first), context.signal);
  show(store.state[key] ?? first);
  return element;
}
