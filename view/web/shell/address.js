import { decodeState, encodeState, Store } from "../lib/store.js";

/** @typedef {(method: "pushState" | "replaceState", text: string) => void} Write */

// Browsers refuse to rewrite the address as often as a wheel turns.
const REWRITE_DELAY_MS = 250;

/** A store that follows the URL's fragment, and keeps it up to date. */
export function storeInAddress() {
  const store = new Store(decodeState(location.hash));
  const isShown = (/** @type {string} */ text) => text === encodeState(decodeState(location.hash));
  let timer = 0;

  /** @type {Write} */
  function write(method, text) {
    try {
      history[method](null, "", `#${text}`);
    } catch {
      // A held key can pass the browser's limit too. Some then throw, and others do nothing.
    }
    if (!isShown(text)) writeLater(method, text);
  }

  /** @type {Write} */
  function writeLater(method, text) {
    // Back changes the address before it tells us, and the entry that it leads to must stay as it is.
    const entry = location.hash;
    timer = setTimeout(() => location.hash === entry && write(method, text), REWRITE_DELAY_MS);
  }

  store.subscribe((state, continued) => {
    const text = encodeState(state);
    clearTimeout(timer);
    if (isShown(text)) return;
    if (continued) writeLater("replaceState", text);
    else write("pushState", text);
  });
  addEventListener("hashchange", () => store.replace(decodeState(location.hash)));
  return store;
}
