import assert from "node:assert/strict";
import { test } from "node:test";
import { connection, get, setTransport } from "../../../view/web/lib/server.js";

test("a proxy's word that the server is gone counts as no answer, and the server's own failure does not", async () => {
  const events = [];
  for (const name of ["lost", "reached"]) connection.addEventListener(name, () => events.push(name));
  for (const status of [502, 503, 504]) {
    setTransport(async () => new Response("<h1>Failed to connect</h1>", { status }));
    await assert.rejects(get("session"), { status: 0, message: "The server does not answer." });
  }
  setTransport(async () => Response.json({ error: "unreadable" }, { status: 500 }));
  await assert.rejects(get("session"), { status: 500, message: "unreadable" });
  assert.deepEqual(events, ["lost", "lost", "lost", "reached"]);
});
