import { h } from "../lib/dom.js";
import { iconButton } from "../lib/icons.js";

/** @typedef {import("./page.js").Key} Key */

/** @type {Record<string, string>} */
const SYMBOLS = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  PageUp: "PgUp",
  PageDown: "PgDn",
};

/**
 * A menu keeps the focus after a choice, so it gets only the keys that work it.
 * @param {KeyboardEvent} event
 */
function isTyping({ target, key }) {
  if (!(target instanceof Element)) return false;
  return target.closest("input:not([type=checkbox]), dialog") || (target.closest("select") && !/^\S$/.test(key));
}

/**
 * Runs what is bound to a key, unless the user is typing.
 * @param {KeyboardEvent} event
 * @param {Key[]} bindings
 */
export function dispatchKey(event, bindings) {
  if (isTyping(event) || event.altKey) return;
  const name = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + event.key;
  const run = bindings.find((binding) => binding.keys.includes(name))?.run;
  if (!run) return;
  event.preventDefault();
  run();
}

/** @param {Key} binding */
function keyCaps({ keys, run }) {
  return run ? keys.flatMap((key) => [h("kbd", {}, SYMBOLS[key] ?? key), " "]) : keys.join(", ");
}

/** @param {Key[]} bindings */
export function showHelp(bindings) {
  const sectionOf = (/** @type {Key} */ binding) => binding.section ?? "This page";
  const sections = [...new Set(bindings.map(sectionOf))].map((title) => {
    const rows = bindings.filter((binding) => sectionOf(binding) === title);
    const list = h(
      "dl",
      { class: "facts" },
      rows.flatMap((binding) => [h("dt", {}, keyCaps(binding)), h("dd", {}, binding.does)]),
    );
    return h("section", {}, h("h2", {}, title), list);
  });
  const dialog = h(
    "dialog",
    { class: "help", "aria-label": "Help", onclose: () => dialog.remove() },
    h(
      "header",
      {},
      h("h1", {}, "Mouse and keys"),
      iconButton("close", "Close", () => dialog.close()),
    ),
    h("div", { class: "sections" }, sections),
  );
  document.body.append(dialog);
  dialog.showModal();
}
