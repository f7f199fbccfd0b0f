// All access to the server. URLs are relative to the page's, which holds the token, so a proxy may add any prefix.
import { encodeState } from "./store.js";

/** @typedef {import("./store.js").Patch} Query */
/** @typedef {(url: string, init: RequestInit) => Promise<Response>} Transport */

export class ServerError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the server did not answer
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** What a reverse proxy answers in place of a server that does not. The server itself uses none of them. */
const GATEWAY_STATUSES = [502, 503, 504];

/** Apache refuses a request line of over 8,190 bytes, which the rows of a thousand ranks can fill. */
const LONGEST_QUERY = 4000;

/** Sends "lost" when the server does not answer, and "reached" when it does. */
export const connection = new EventTarget();

/** @type {Transport} */
let transport = (url, init) => fetch(url, init);

/**
 * Takes answers from elsewhere, as a page without a server must.
 * @param {Transport} replacement
 */
export function setTransport(replacement) {
  transport = replacement;
}

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function request(path, init) {
  const response = await transport(`api/${path}`, init).catch((error) => {
    if (init.signal?.aborted) throw error;
  });
  if (!response || GATEWAY_STATUSES.includes(response.status)) {
    connection.dispatchEvent(new Event("lost"));
    throw new ServerError("The server does not answer.", 0);
  }
  connection.dispatchEvent(new Event("reached"));
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new ServerError(refusal.error ?? `The server answered with status ${response.status}.`, response.status);
}

/**
 * The JSON at api/PATH. Throws a ServerError with the server's own words.
 * @param {string} path
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function get(path, query = {}, signal) {
  const parameters = encodeState(query);
  const response = await (parameters.length > LONGEST_QUERY
    ? request(path, { signal, method: "POST", body: new URLSearchParams(parameters) })
    : request(`${path}${parameters && "?"}${parameters}`, { signal }));
  return response.json();
}

/**
 * @param {string} path
 * @param {unknown} value
 */
export async function put(path, value) {
  await request(path, { method: "PUT", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) });
}

/** @param {string} path */
export async function remove(path) {
  await request(path, { method: "DELETE" });
}
