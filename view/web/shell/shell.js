// The frame around the pages: tabs, undo, theme, help and errors.
import { emptyState, fill, h } from "../lib/dom.js";
import { iconButton } from "../lib/icons.js";
import { connection, ServerError } from "../lib/server.js";
import { encodeState } from "../lib/store.js";
import { applyTheme, theme } from "../lib/theme.js";
import { hideTooltip } from "../lib/tooltip.js";
import { storeInAddress } from "./address.js";
import { dispatchKey, showHelp } from "./keys.js";

/** @typedef {import("./page.js").Page} Page */
/** @typedef {import("./page.js").Key} Key */

const SERVER_GONE =
  "The server does not answer: it was stopped or sat idle, or the SSH tunnel has closed. " +
  "Run strail view again and open the address that it prints.";

/** @param {unknown} error */
function wordsOf(error) {
  return error instanceof Error ? error.message : String(error);
}

export class Shell {
  store = storeInAddress();
  #tabs = h("nav");
  #brand = h("a", { class: "brand" }, "strail");
  #subject = h("span", { class: "subject ellipsis" });
  #banner = h("p", { id: "banner", class: "notice error", role: "alert", hidden: true });
  #main = h("main");
  #undo = iconButton("undo", "Undo", () => this.store.undo());
  #redo = iconButton("redo", "Redo", () => this.store.redo());
  #life = new AbortController();
  /** @type {{page?: Page, run?: string}} */
  #mounted = {};
  /** @type {Key[]} */
  #pageKeys = [];

  /** @param {Page[]} pages in the order of their tabs; the first that fits is the default */
  constructor(pages) {
    this.pages = pages;
    const bar = h(
      "header",
      { class: "top" },
      this.#brand,
      this.#tabs,
      this.#subject,
      this.#undo,
      this.#redo,
      iconButton("theme", "Light or dark", () => this.#switchTheme()),
      iconButton("help", "Help", () => showHelp(this.#keys())),
    );
    fill(document.body, bar, this.#banner, this.#main);
    addEventListener("keydown", (event) => dispatchKey(event, this.#keys()));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#update());
    connection.addEventListener("lost", () => this.#alert(SERVER_GONE));
    connection.addEventListener("reached", () => this.#banner.textContent === SERVER_GONE && this.#alert(""));
  }

  start() {
    this.store.subscribe(() => this.#update());
    this.#update();
  }

  /** @returns {Key[]} */
  #keys() {
    const section = "Everywhere";
    return [
      ...this.#pageKeys,
      { section, keys: ["u", "Ctrl+z"], does: "Undo", run: () => this.store.undo() },
      { section, keys: ["U", "Ctrl+Z"], does: "Redo", run: () => this.store.redo() },
      { section, keys: ["t"], does: "Light or dark", run: () => this.#switchTheme() },
      { section, keys: ["?"], does: "This help", run: () => showHelp(this.#keys()) },
    ];
  }

  #switchTheme() {
    this.store.set({ theme: theme().dark ? "light" : "dark" });
  }

  /** @param {string} text */
  #alert(text) {
    this.#banner.textContent = text;
    this.#banner.hidden = !text;
  }

  #update() {
    const { state } = this.store;
    const offered = this.pages.filter((page) => state.run || !page.needsRun);
    const page =
      offered.find(({ id }) => id === state.tab) ?? offered.find(({ needsRun }) => needsRun === Boolean(state.run));
    applyTheme(state.theme);
    // What it describes may no longer be under the pointer.
    hideTooltip();
    this.#undo.disabled = !this.store.canUndo;
    this.#redo.disabled = !this.store.canRedo;
    this.#brand.href = `#${encodeState({ theme: state.theme })}`;
    fill(
      this.#tabs,
      offered.map(({ id, title }) =>
        h("a", { href: `#${encodeState({ ...state, tab: id })}`, "aria-current": id === page?.id && "page" }, title),
      ),
    );
    if (page && (page !== this.#mounted.page || state.run !== this.#mounted.run)) this.#mount(page);
  }

  /** @param {string} text */
  #setSubject(text) {
    this.#subject.textContent = text;
    document.title = text ? `${text} · strail` : "strail";
  }

  /** @param {Page} page */
  async #mount(page) {
    const { store } = this;
    if (store.state.run !== this.#mounted.run) this.#setSubject("");
    this.#mounted = { page, run: store.state.run };
    this.#life.abort();
    this.#life = new AbortController();
    this.#pageKeys = [];
    this.#alert("");
    const { signal } = this.#life;
    const root = h("div", { class: `page-${page.id}` });
    fill(this.#main, root);
    try {
      await page.mount(root, {
        store,
        signal,
        addKeys: (keys) => signal.aborted || this.#pageKeys.push(...keys),
        setSubject: (text) => signal.aborted || this.#setSubject(text),
        fail: (error) => signal.aborted || this.#fail(error),
      });
    } catch (error) {
      if (!signal.aborted) fill(this.#main, emptyState("This cannot be shown", wordsOf(error)));
    }
  }

  /** @param {unknown} error */
  #fail(error) {
    const superseded = error instanceof DOMException && error.name === "AbortError";
    const announced = error instanceof ServerError && error.status === 0;
    if (!superseded && !announced) this.#alert(wordsOf(error));
  }
}
