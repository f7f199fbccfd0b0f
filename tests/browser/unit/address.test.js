import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { storeInAddress } from "../../../view/web/shell/address.js";

test("a late rewrite of the address leaves alone the entry that Back has led to", async () => {
  const location = { hash: "#tab=timeline" };
  const history = { replaceState: (state, title, hash) => (location.hash = hash) };
  Object.assign(globalThis, { location, history, addEventListener() {} });
  const store = storeInAddress();
  store.amend({ rows: "1,2" });
  await pause(300);
  assert.equal(location.hash, "#tab=timeline&rows=1%2C2");
  store.amend({ rows: "2,3" });
  location.hash = "#tab=overview";
  await pause(300);
  assert.equal(location.hash, "#tab=overview");
});

test("the page goes on while the browser refuses to change the address, which then catches up", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const refusals = [() => {}, () => assert.fail("The operation is insecure.")];
  for (const refuse of refusals) {
    const location = { hash: "" };
    const history = { pushState: refuse, replaceState: refuse };
    Object.assign(globalThis, { location, history, addEventListener() {} });
    const store = storeInAddress();
    const seen = [];
    store.subscribe(({ from }) => seen.push(from));
    store.set({ from: 1 }, "wheel");
    store.set({ from: 2 }, "wheel");
    t.mock.timers.tick(300);
    assert.deepEqual([seen, location.hash], [["1", "2"], ""]);
    history.pushState = history.replaceState = (state, title, hash) => (location.hash = hash);
    t.mock.timers.tick(300);
    assert.equal(location.hash, "#from=2");
  }
});
