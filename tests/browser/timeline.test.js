import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { formatBytes, formatCount, parseSeconds } from "../../view/web/lib/format.js";
import { functionColor, groupColor, WAIT_COLOR } from "../../view/web/lib/palette.js";
import { recordsOf } from "../../view/web/timeline/records.js";
import {
  assertRange,
  assertShows,
  drag,
  factsIn,
  functionValues,
  generate,
  open,
  pixelAt,
  plot,
  reportOf,
  serve,
  settled,
  shared,
  tipAt,
  type,
} from "./charts.js";
import { BUILD, eventually, pageTest, run, stateOf, strail, work } from "./harness.js";

const mixed = shared(() =>
  serve(generate("mixed", "--ranks=4", "--threads=2", "--ranks-per-node=2", "--slow-rank=1", "--events=4000")),
);
const skewed = shared(() =>
  serve(
    generate(
      "skewed",
      "--ranks=2",
      "--ranks-per-node=1",
      "--pattern=pingpong",
      "--slow-rank=1",
      "--clock-offset-us=700",
      "--events=200",
    ),
  ),
);
const indexOf = (viewer, name) => viewer.functions.findIndex((entry) => entry.name === name);
const press = (page, name) =>
  page
    .getByRole("button", { name, exact: true })
    .click()
    .then(() => settled(page));

function record(name, mode, ...command) {
  try {
    strail("run", `--trace=${mode}`, `--trace-dir=${name}`, "--", ...command);
  } catch (error) {
    assert.match(name, /killed/, error.message);
  }
  return join(name, run("ls", name).trim());
}

pageTest("the function summary, its spread and the messages agree with the report", async (page) => {
  const viewer = await mixed();
  const report = reportOf(viewer.target);
  const called = report.functions.filter(({ name, calls }) => calls > 0 && name !== "app");
  assert.ok(called.length > 20);
  await open(page, viewer);
  for (const [label, key] of [
    ["Inclusive", "inclusive_s"],
    ["Exclusive", "exclusive_s"],
  ]) {
    await press(page, label);
    const shown = await functionValues(page);
    // The report adds the time of a team's workers to the function that started it; their own stacks lack that.
    const alike = called.filter((entry) => key === "exclusive_s" || !["main", "solve"].includes(entry.name));
    for (const entry of alike) assertShows(shown[entry.name], entry[key], entry.name);
  }
  await press(page, "Calls");
  assert.deepEqual(
    await functionValues(page),
    Object.fromEntries(called.map(({ name, calls }) => [name, formatCount(calls)])),
  );

  await press(page, "MPI_Allreduce");
  const spread = await page.locator("#spread canvas").boundingBox();
  const calls = report.functions.find(({ name }) => name === "MPI_Allreduce").calls;
  assert.deepEqual(await tipAt(page, [spread.x + spread.width - 9, spread.y + 9]), {
    title: "Rank 3",
    Value: formatCount(calls / 4),
  });

  const { count, bytes } = report.messages;
  assert.equal(await page.textContent("#traffic"), `${formatCount(count)} messages, ${formatBytes(bytes)}`);
  assert.match(await page.textContent("#master .caption"), new RegExp(`^${formatCount(count)} messages`));
  await press(page, "Count");
  const sizes = await page.locator("#sizes > :not(.gap) > :last-child").allTextContents();
  assert.equal(
    sizes.reduce((sum, text) => sum + Number(text), 0),
    count,
  );
});

pageTest("the matrix names each pair, and a click narrows the histogram to it", async (page) => {
  const viewer = await mixed();
  const [, , count, bytes] = recordsOf((await viewer.ask("matrix")).cells, 5).find(
    ([from, to]) => from === 0 && to === 1,
  );
  await open(page, viewer);
  await page.getByRole("link", { name: "Communication" }).click();
  await page.waitForSelector(".page-communication #sizes div");
  await settled(page);
  const { x, y, height } = await page.locator("#matrix").boundingBox();
  const cell = [x + 48 + 0.375 * (height - 60), y + 50];
  const tip = await tipAt(page, cell);
  assert.deepEqual([tip.title, tip.Messages, tip.Bytes], ["Rank 0 → 1", formatCount(count), formatBytes(bytes)]);
  await page.mouse.click(...cell);
  await settled(page);
  assert.equal(await page.textContent("#traffic"), `${count} messages, ${formatBytes(bytes)}`);
  await press(page, "All ranks");
  assert.equal((await stateOf(page)).senders, undefined);
});

pageTest("drag, wheel, keys and the overview strip move one range, with undo, and the URL keeps it", async (page) => {
  const viewer = await mixed();
  await open(page, viewer);
  const [master, strip] = [await plot(page, "#master"), await plot(page, "#strip")];
  await drag(page, master.at(0.6), master.at(0.2));
  await assertRange(page, viewer, 0.2, 0.6);
  for (const [key, from, to] of [
    ["d", 0.28, 0.68],
    ["u", 0.2, 0.6],
    ["w", 0.3, 0.5],
    ["0", 0, 1],
    ["Control+z", 0.3, 0.5],
    ["Shift+U", 0, 1],
  ]) {
    await page.keyboard.press(key);
    await assertRange(page, viewer, from, to);
  }
  await page.mouse.move(...(await plot(page, "#summary")).at(0.8));
  await page.mouse.wheel(0, -300);
  await assertRange(page, viewer, 0.4, 0.9);
  await drag(page, master.at(0.5), master.at(0.7), "Alt");
  await assertRange(page, viewer, 0.3, 0.8);
  await drag(page, strip.at(0.5), strip.at(0.3));
  await assertRange(page, viewer, 0.1, 0.6);
  await drag(page, strip.at(0.6), strip.at(0.35));
  await assertRange(page, viewer, 0.1, 0.35);
  await page.reload();
  await settled(page);
  await press(page, "Inclusive");
  const { from, to } = await stateOf(page);
  assertShows((await functionValues(page)).main, (4 * (to - from)) / 1e9);
});

pageTest("a zoom shows at once from the last answer, before the next one comes", async (page) => {
  const viewer = await skewed();
  const { found } = await viewer.ask("search", { function: indexOf(viewer, "MPI_Init"), location: 0 });
  await open(page, viewer, { arrows: "off" });
  const master = await plot(page, "#master");
  const color = functionColor("MPI_Init", "mpi_other");
  const share = (found.begin + found.end) / 2 / viewer.length;
  assert.notEqual(await pixelAt(page, master.at(0.9, 0.1)), color);
  await page.route("**/query/timeline*", () => {});
  await drag(page, master.at(share - 0.01), master.at(share + 0.01));
  await eventually(async () => assert.equal(await pixelAt(page, master.at(0.9, 0.1)), color));
  assert.equal(await page.getAttribute(".linked", "aria-busy"), "true");
});

pageTest("filters by function, group, rank and time narrow the charts, and bad ones say why", async (page) => {
  const viewer = await mixed();
  await open(page, viewer, { metric: "calls" });
  await type(page, "#function-filter", "mpi_INIT, final");
  assert.deepEqual(await functionValues(page), { MPI_Init: "4", MPI_Finalize: "4" });
  await type(page, "#rank-filter", "3, 1");
  assert.deepEqual(await functionValues(page), { MPI_Init: "2", MPI_Finalize: "2" });
  const master = await plot(page, "#master");
  assert.equal((await tipAt(page, [master.x - 20, master.y + 10])).title, "rank 1, thread 0");
  await type(page, "#from", "2 MS");
  assert.equal((await stateOf(page)).from, "2000000");
  assert.deepEqual(await functionValues(page), { MPI_Finalize: "2" });
  await type(page, "#function-filter", "");
  await page.click("#legend [value=application]");
  await settled(page);
  assert.deepEqual(
    Object.keys(await functionValues(page)).filter((name) => !/^MPI_|omp/.test(name)),
    [],
  );
  const before = await stateOf(page);
  for (const [field, text, why] of [
    ["#rank-filter", "9", /from 0 to 3/],
    ["#to", "soon", /Give a time/],
    ["#function-filter", "zz", /No function/],
  ]) {
    await type(page, field, text);
    assert.match(await page.$eval(field, (input) => input.validationMessage), why);
    await page.keyboard.press("Escape");
  }
  assert.deepEqual(await stateOf(page), before);
});

pageTest("search goes from call to call, and tooltip, context view, call stack and ruler agree", async (page) => {
  const viewer = await mixed();
  const query = { function: indexOf(viewer, "MPI_Waitall"), location: 4 };
  const { found: first } = await viewer.ask("search", query);
  const { found: second } = await viewer.ask("search", { ...query, time: first.begin });
  writeFileSync(join(work, "app.c"), "\n".repeat(1000));
  await open(page, viewer, { ranks: 2, arrows: "off" });
  await page.keyboard.press("/");
  await page.keyboard.type("waitall");
  for (const [key, call] of [
    ["Enter", first],
    ["n", second],
    ["Shift+N", first],
  ]) {
    await page.keyboard.press(key);
    await eventually(async () => assert.equal((await stateOf(page)).at, String(call.begin)));
  }
  await page.keyboard.press("Shift+N");
  await page.getByText("No earlier call.").waitFor();
  await settled(page);
  await page.keyboard.press("f");
  await page.keyboard.press("Escape");
  await settled(page);
  const seconds = (first.end - first.begin) / 1e9;
  const master = await plot(page, "#master");
  const tip = await tipAt(page, master.at(0.5, 0.25));
  assert.deepEqual([tip.title, tip.On], ["MPI_Waitall", "rank 2, thread 0"]);
  assertShows(tip.For, seconds);
  await page.mouse.click(...master.at(0.5, 0.25));
  await settled(page);
  assertShows((await factsIn(page, "#context")).Duration.split(",")[0], seconds);
  const stack = await plot(page, "#stack");
  await page.mouse.click(stack.x + 200, stack.y + 5);
  await settled(page);
  assert.equal((await factsIn(page, "#context")).title, "main");
  await drag(page, master.at(0.169, 0.25), master.at(0.831, 0.25), "Shift");
  assert.equal((await stateOf(page)).ruler, `${first.begin},${first.end}`);
});

pageTest(
  "with skewed clocks no arrow runs backwards; waits are shaded, and the critical path avoids them",
  async (page) => {
    const viewer = await skewed();
    const answered = page.waitForResponse("**/query/timeline*");
    await open(page, viewer);
    const answer = await (await answered).json();
    const arrows = recordsOf(answer.messages, 5);
    assert.equal(arrows.length, reportOf(viewer.target).messages.count);
    assert.deepEqual(
      arrows.filter(([, send, , receive]) => receive < send),
      [],
    );
    const master = await plot(page, "#master");
    const [, send, , receive, bytes] = arrows.find(([sender]) => sender === 1);
    await page.mouse.click(...master.at((send + receive) / 2 / viewer.length));
    await settled(page);
    const shown = await factsIn(page, "#context");
    assert.deepEqual([shown.title, shown.From.split(",")[0], shown.Size], ["Message", "rank 1", formatBytes(bytes)]);
    assert.ok(parseSeconds(shown.Takes) >= 0);

    const [begin, end] = recordsOf(answer.rows[0].waits, 3).find(
      ([, , kind]) => viewer.wait_kinds[kind].key === "late_sender",
    );
    await open(page, viewer, { from: begin, to: end, arrows: "off" });
    assert.match((await tipAt(page, master.at(0.7, 0.1))).Waiting, /late sender/i);
    const shades = () => Promise.all([0, 1].map((step) => pixelAt(page, [master.x + 500 + step, master.y + 10])));
    assert.ok((await shades()).includes(WAIT_COLOR));
    await press(page, "Waiting");
    assert.ok(!(await shades()).includes(WAIT_COLOR));
    await press(page, "Waiting");
    const busy = await pixelAt(page, master.at(0.5, 0.6));
    await page.keyboard.press("c");
    await settled(page);
    assert.ok(!(await shades()).includes(WAIT_COLOR));
    assert.equal(await pixelAt(page, master.at(0.5, 0.6)), busy);
  },
);

pageTest("an idle worker does not make its master's MPI_Init look like waiting", async (page) => {
  const viewer = await mixed();
  await open(page, viewer, { from: 100000, to: 500000 });
  const summary = await plot(page, "#summary");
  assert.deepEqual(Object.keys(await tipAt(page, summary.at(0.5))), ["title", "At", "MPI other"]);
  assert.equal(await pixelAt(page, summary.at(0.5, 0.8)), groupColor("mpi_other"));
});

pageTest("nodes and ranks fold", async (page) => {
  await open(page, await mixed());
  const { left, x, y } = await plot(page, "#master");
  const firstRow = async () => (await tipAt(page, [x - 20, y + 10])).title;
  for (const [column, name] of [
    [x - 20, "rank 0, 2 threads"],
    [left + 30, "ranks 0-1"],
    [left + 30, "rank 0, 2 threads"],
  ]) {
    await page.mouse.click(column, y + 10);
    assert.deepEqual(await factsIn(page, ".tooltip"), {});
    assert.equal(await firstRow(), name);
  }
  await press(page, "Nodes");
  assert.equal((await tipAt(page, [x - 20, y + 60])).title, "ranks 2-3");
  await page.keyboard.press("u");
  assert.deepEqual(await factsIn(page, ".tooltip"), {});
});

pageTest("more ranks than pixels share lines until a box zooms in on them", async (page) => {
  const viewer = await serve(generate("wide", "--ranks=400", "--events=20000", "--pattern=halo"));
  await open(page, viewer, { arrows: "off", location: 7 });
  const master = await plot(page, "#master");
  assert.match(await page.textContent("#master .caption"), /\d rows to a line/);
  assert.match((await tipAt(page, [master.x + 500, master.y + 1])).title, /^ranks 0-\d$/);
  await drag(page, [master.x - 20, master.y + master.height / 2], [master.x - 20, master.y + 0.53 * master.height]);
  await settled(page);
  const top = async () => Number((await tipAt(page, [master.x - 20, master.y + 3])).title.replace("rank ", ""));
  const first = await top();
  assert.ok(Math.abs(first - 200) <= 2, `rank ${first}`);
  assert.match(await page.textContent("#master .caption"), /^1\d of 400 rows/);
  await page.mouse.wheel(0, 200);
  await eventually(async () => assert.ok((await top()) > first + 1 && (await top()) < first + 12));
  await open(page, viewer, { rows: "selected", location: 399 });
  await eventually(async () => assert.ok((await top()) > 370));
});

pageTest("saved views and annotations come back from the next server", async (page) => {
  const target = generate("kept", "--ranks=2", "--events=500");
  const before = await serve(target);
  await open(page, before, { from: 1000000, to: 2000000, ranks: 1 });
  for (const [key, text] of [
    ["b", "../<b>view"],
    ["e", "<i>slow</i> here"],
  ]) {
    await page.keyboard.press(key);
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
  }
  await page.waitForSelector("#annotations li", { state: "attached" });
  await page.waitForSelector("#views li", { state: "attached" });
  await settled(page);
  await before.stop();
  await open(page, await serve(target));
  await press(page, "Views and notes");
  await press(page, "../<b>view");
  const { from, to, ranks } = await stateOf(page);
  assert.deepEqual([from, to, ranks], ["1000000", "2000000", "1"]);
  assert.deepEqual(await tipAt(page, (await plot(page, "#axis")).at(0.51, 0.2)), {
    title: "<i>slow</i> here",
    At: "1.500 ms",
  });
  await page.keyboard.press("b");
  await press(page, "Delete <i>slow</i> here");
  await page.waitForSelector("#annotations li", { state: "detached" });
});

pageTest("the theme switches, the PNG holds the charts, and ? lists the keys", async (page) => {
  await open(page, await mixed());
  await page.keyboard.press("t");
  assert.equal(await page.$eval("body", (body) => getComputedStyle(body).backgroundColor), "rgb(13, 17, 23)");
  await settled(page);
  const [download] = await Promise.all([page.waitForEvent("download"), page.keyboard.press("p")]);
  const png = [...readFileSync(await download.path())];
  const [box, [x, y]] = [await page.locator(".charts").boundingBox(), (await plot(page, "#summary")).at(0.01)];
  const [width, corner, inside] = await page.evaluate(
    async ([bytes, ...point]) => {
      const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
      const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
      pen.drawImage(image, 0, 0);
      return [image.width, ...[[0, 0], point].map((at) => [...pen.getImageData(...at, 1, 1).data.slice(0, 3)])];
    },
    [png, x - box.x, y + 15 - box.y],
  );
  assert.deepEqual(
    [width, corner, `#${Buffer.from(inside).toString("hex")}`],
    [box.width, [13, 17, 23], await pixelAt(page, [x, y + 15])],
  );
  await page.keyboard.press("?");
  assert.match(await page.textContent("dialog.help"), /Zoom to a range.*Critical path.*Undo/);
  await page.keyboard.press("Escape");
  await page.waitForSelector("dialog.help", { state: "detached" });
});

pageTest(
  "names and source lines that are markup stay text, and counters show their values",
  async (page) => {
    const markup = '<img src=x onerror=alert(1)></dd>"&amp;';
    writeFileSync(join(work, "odd.c"), `int a;\r\n/* ${markup} */\r\n`);
    run("/usr/bin/python3", fileURLToPath(new URL("odd_names.py", import.meta.url)), "odd", join(work, "odd.c"));
    await open(page, await serve("odd/traces.otf2"));
    assert.deepEqual(await functionValues(page), { [`outer${markup}`]: "1.00 s", [`inner${markup}`]: "1.00 s" });
    const master = await plot(page, "#master");
    assert.equal((await tipAt(page, [master.left + 30, master.y + 9])).Node, `node${markup}`);
    await page.mouse.click(...master.at(0.1, 0.75));
    await settled(page);
    assert.equal((await factsIn(page, "#context")).title, `outer${markup}`);
    assert.equal(await page.textContent("#source .current"), `2/* ${markup} */`);
    const { title, Least, Mean, Most, Selected } = await tipAt(page, (await plot(page, "#counters")).at(0.3));
    assert.deepEqual([title, Least, Mean, Most, Selected], [`counter${markup}`, "10 W", "20 W", "30 W", "30 W"]);
    assert.deepEqual(await page.locator("#counters option").allTextContents(), ["Add…", "memory"]);
    await page.selectOption("#counters select", { label: "memory" });
    await settled(page);
    assert.equal((await tipAt(page, (await plot(page, ".counter + .counter")).at(0.3))).Mean, "2 KiB");
    await page.mouse.click(...master.at(0.4, 0.25));
    await settled(page);
    assert.match(await page.textContent("#source"), /^gone\.c .*--source-dir/);
    assert.equal(await page.locator("img").count(), 0);
  },
  { expectedErrors: /status of 403/ },
);

pageTest(
  "a run that strail recorded shows the report's calls, and the line of a call",
  async (page) => {
    const target = record("heat", "full", "mpirun.openmpi", "-n", "2", join(BUILD, "examples/heat"), "20");
    const viewer = await serve(target);
    await open(page, viewer, { metric: "calls", functions: "MPI_" });
    const calls = reportOf(target).functions.filter(({ name }) => name.startsWith("MPI_"));
    assert.deepEqual(
      await functionValues(page),
      Object.fromEntries(calls.map((entry) => [entry.name, formatCount(entry.calls)])),
    );
    assert.match(await page.title(), /^heat · 2 ranks/);
    await type(page, "[type=search]", "MPI_Waitall");
    await eventually(async () => assert.match((await factsIn(page, "#context"))["Called at"], /^heat\.c:\d+/));
    // With samples, there may be no such time.
    const unsampled = record("unsampled", "mpi", "mpirun.openmpi", "-n", "1", join(BUILD, "examples/heat"), "2");
    await open(page, await serve(unsampled), { functions: "between" });
    await eventually(async () => assert.deepEqual(Object.keys(await functionValues(page)), ["heat [between calls]"]));
  },
  { expectedErrors: /status of 403/ },
);

pageTest("progress is shown, then the timeline, and messages when the analysis ends", async (page) => {
  const viewer = await mixed();
  const building = { state: "building", stage: "reading events", fraction: 0.25 };
  let builds = { index: building, analysis: { state: "waiting" } };
  await page.route("**/status", async (route) =>
    route.fulfill({ json: { ...(await (await route.fetch()).json()), ...builds } }),
  );
  await page.goto(viewer.address());
  await page.getByText("reading events, 25.0%").waitFor();
  builds = { analysis: building };
  await settled(page);
  assert.ok((await functionValues(page)).MPI_Waitall);
  assert.match(await page.textContent(".notices"), /critical path will follow/);
  builds = {};
  await page.locator("#traffic", { hasText: /^\d+ messages/ }).waitFor();
  assert.equal(await page.textContent(".notices"), "");
});

pageTest(
  "a profile, a killed run, a nonsensical address and a server that has gone are explained",
  async (page) => {
    const python = ["/usr/bin/python3", "-c"];
    const spin = "import os, time\nwhile time.process_time() < 0.1: pass\n";
    await page.goto((await serve(record("profile", "summary", ...python, spin))).address());
    await page.getByText("This run has a profile, but no trace").waitFor();
    const viewer = await serve(record("killed", "full", ...python, `${spin}os.kill(os.getpid(), 9)`));
    await open(page, viewer, {
      from: "x",
      to: -4,
      location: 99,
      at: 1e30,
      ranks: "?",
      rows: "9,2",
      level: "toString",
      function: 0.5,
      counters: "-",
    });
    assert.match(await page.textContent(".notices"), /partial: .*(KILL|signal 9)/);
    assert.equal(await page.isVisible("#banner"), false);
    await viewer.stop();
    await page.keyboard.press("w");
    await page.locator("#banner", { hasText: "Run strail view again" }).waitFor();
  },
  { expectedErrors: /net::ERR_/ },
);
