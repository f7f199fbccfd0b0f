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

test("no query makes an address that a proxy would refuse, and each arrives whole", async () => {
  setTransport(async (url, init) => {
    assert.ok(url.length < 4096, `${url.length} characters`);
    const request = new Request(`http://localhost/${url}`, init);
    const parameters = request.method === "POST" ? await request.formData() : new URL(request.url).searchParams;
    return Response.json(Object.fromEntries(parameters));
  });
  for (const count of [1, 999, 1000, 20000]) {
    const query = { rows: "7,".repeat(count), search: "a &+é" };
    assert.deepEqual(await get("runs/0/query/timeline", query), query);
  }
});
