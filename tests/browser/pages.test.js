// The start page, the pages of a run's profile and the exported page, against `strail report --json`.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before } from "node:test";
import { pathToFileURL } from "node:url";
import { formatCount, formatPercent, formatSeconds } from "../../view/web/lib/format.js";
import { BUILD, eventually, pageTest, run, startViewer, stateOf, strail, work } from "./harness.js";

const MARKUP = "</script><img src=x onerror=alert(1)>";
const SOURCE_NOT_ALLOWED = /status of 403/;
const FLAME_ROW = 26;
const program = (name) => join(BUILD, "tests/programs", name);
let traced, summed, killed, url;

function reportOf(path) {
  return JSON.parse(strail("report", "--json", path)).runs[0];
}

function record(mode, tag, ...command) {
  const parent = join(work, mode);
  try {
    strail(
      "run",
      `--trace=${mode}`,
      `--trace-dir=${parent}`,
      `--trace-tag=${tag}`,
      "--",
      "mpirun.openmpi",
      "-n",
      "2",
      ...command,
    );
  } catch (error) {
    if (tag !== "killed") throw error;
  }
  return join(parent, readdirSync(parent)[0]);
}

before(async () => {
  const path = record("full", MARKUP, program("mpi_planted"), "imbalance");
  run("sqlite3", join(path, "run-0/profile.sqlite"), `UPDATE function SET name = '${MARKUP}' WHERE name = 'main'`);
  summed = reportOf(record("summary", "summed", program("mpi_planted"), "balanced"));
  killed = reportOf(record("mpi", "killed", program("mpi_endings"), "killed", "5"));
  ({ url } = await startViewer(path));
  const { run: id } = await (await fetch(`${url}api/session`)).json();
  await eventually(async () => assert.ok((await fetch(`${url}api/runs/${id}/report`)).ok));
  traced = { path, ...reportOf(path) };
});

const region = (page, name) => page.getByRole("region", { name, exact: true });
const tab = (page, name) => page.locator("nav").getByRole("link", { name }).click();
// A function that only the analysis knows has no time.
const totalOf = (report) => report.functions.reduce((sum, item) => sum + (item.exclusive_s ?? 0), 0);

function cellsOf(rows) {
  return rows.evaluateAll((elements) =>
    elements.map((row) => [...row.children].map((cell) => cell.textContent).filter(Boolean)),
  );
}

async function assertOverview(page, report) {
  const { efficiency, findings, functions, waits = {}, ranks } = report;
  await page.locator(".factor").first().waitFor();
  const factorsOf = (level, prefix) =>
    Object.keys(level)
      .filter((key) => key !== "run_s")
      .map((key) => [prefix + key, formatPercent(level[key])]);
  const factors = efficiency.openmp
    ? [
        ["parallel", formatPercent(efficiency.parallel)],
        ...factorsOf(efficiency.mpi, "mpi."),
        ...factorsOf(efficiency.openmp, "openmp."),
      ]
    : factorsOf(efficiency, "");
  const shown = await page
    .locator(".factor")
    .evaluateAll((rows) => rows.map((row) => [row.dataset.key, row.lastChild.textContent]));
  assert.deepEqual(Object.fromEntries(shown), Object.fromEntries(factors));
  if (findings.length > 4) await page.getByRole("button", { name: `Show ${findings.length - 4} more` }).click();
  assert.deepEqual(
    await page.locator(".finding .text").allTextContents(),
    findings.map(({ text }) => text),
  );
  assert.deepEqual(
    await page.locator(".finding .cost").allTextContents(),
    findings.map((finding) => formatSeconds(finding.cost_s)),
  );
  const rows = await cellsOf(region(page, "Functions").locator("tbody tr"));
  assert.deepEqual(
    rows.slice(0, 3).map((cells) => cells.slice(0, 5)),
    functions
      .slice(0, 3)
      .map(({ name, exclusive_s: own, spread }) => [
        name,
        formatPercent(own / totalOf(report)),
        formatSeconds(own / ranks),
        formatSeconds(spread.min_s),
        formatSeconds(spread.max_s),
      ]),
  );
  const waited = Object.entries(waits)
    .filter(([, seconds]) => seconds > 0)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 6);
  assert.deepEqual(
    await region(page, "Wait states").locator("tbody td:last-child").allTextContents(),
    waited.map(([, seconds]) => formatSeconds(seconds)),
  );
}

async function openTagged(page, tag) {
  await page.goto(`${url}#tab=start`);
  await region(page, "Your experiments").getByText(tag, { exact: true }).click();
}

pageTest(
  "the overview has the report's numbers, and a finding leads to its worst instance",
  async (page) => {
    await page.goto(url);
    await assertOverview(page, traced);
    const { text, worst } = traced.findings.find((finding) => finding.worst);
    await page.getByText(text).click();
    await page.locator("#master canvas").first().waitFor();
    const state = await stateOf(page);
    assert.equal(state.location, String(worst.location));
    assert.ok(
      state.from <= 1e9 * worst.begin_s &&
        state.to >= 1e9 * worst.end_s &&
        state.to - state.from < 4e9 * (worst.end_s - worst.begin_s),
    );
    await eventually(async () => assert.notEqual((await stateOf(page)).rows, "selected"));
    await page.goBack();
    await page.locator(".factor").first().waitFor();
  },
  { expectedErrors: SOURCE_NOT_ALLOWED },
);

pageTest("a run without a trace has an overview, and a killed one says where its ranks were", async (page) => {
  await openTagged(page, "summed");
  await assertOverview(page, summed);
  await page.getByText("Wait states need a trace").waitFor();
  await openTagged(page, "killed");
  const notice = await page.getByRole("note").first().textContent();
  assert.ok(notice.toLowerCase().includes(killed.reason.toLowerCase()), notice);
  assert.ok(notice.includes(`Rank 0 ended in MPI_Ssend at ${killed.stuck[0].site}`), notice);
});

pageTest("the start page searches and pages through many experiments by keyboard", async (page) => {
  const manifest = JSON.parse(readFileSync(join(traced.path, "experiment.json"), "utf8"));
  for (let id = 1; id <= 120; id++) {
    const path = join(work, `many/strail-${id}`);
    const job = { ...manifest.job, id: String(id), name: id % 2 ? "Odd" : "Even", start_time: 1e9 + id };
    mkdirSync(path, { recursive: true });
    writeFileSync(
      join(path, "experiment.json"),
      JSON.stringify({ ...manifest, job_id: job.id, tag: "sweep", job, runs: [] }),
    );
    writeFileSync(
      join(work, `state/strail/${id}.json`),
      JSON.stringify({ uri: pathToFileURL(path), job_id: job.id, time_us: id }),
    );
  }
  await page.goto(`${url}#tab=start`);
  const list = region(page, "Your experiments"),
    rows = list.locator("tr.action");
  await list.getByText("123 experiments").waitFor();
  await list.getByText(MARKUP).waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("odd SWEEP");
  await list.getByText("60 of 123").waitFor();
  await list.getByRole("button", { name: "Show more" }).click();
  await eventually(async () =>
    assert.deepEqual(
      await rows.locator("td:first-child").allTextContents(),
      Array.from({ length: 60 }, (_, i) => String(119 - 2 * i)),
    ),
  );
  await list.getByRole("searchbox").fill("summed");
  await list.getByText("1 of 123").waitFor();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.getByText("mode summary").waitFor();
});

async function assertFlameGraph(page) {
  await tab(page, "Flame graph");
  await page.getByText(`${formatSeconds(totalOf(traced))} on all threads together`).waitFor();
  const box = await page.locator("canvas").boundingBox();
  const main = traced.functions.find(({ name }) => name === MARKUP);
  let wiggle = 0;
  // The caption comes before the frames are drawn.
  await eventually(async () => {
    await page.mouse.move(box.x + 20 + (wiggle ^= 1), box.y + 1.5 * FLAME_ROW);
    assert.ok(await page.getByRole("tooltip").getByText(MARKUP).isVisible());
  });
  await page
    .getByRole("tooltip")
    .getByText(`${formatSeconds(main.inclusive_s)} (${formatPercent(main.inclusive_s / totalOf(traced))})`)
    .waitFor();
  await page.mouse.move(box.x + 20, box.y + 2.5 * FLAME_ROW);
  const callee = await page.getByRole("tooltip").locator("h3").textContent();
  await page.mouse.click(box.x + 20, box.y + 2.5 * FLAME_ROW);
  // The callee now has the whole width.
  await eventually(async () => {
    await page.mouse.move(box.x + box.width - 3 - (wiggle ^= 1), box.y + 2.5 * FLAME_ROW);
    assert.equal(await page.locator(".tooltip:visible h3").allTextContents().then(String), callee);
  });
  await page.keyboard.press("Escape");
  assert.equal((await stateOf(page)).path, undefined);
}

pageTest("the flame graph zooms, searches and changes its metric", async (page) => {
  await page.goto(url);
  await assertFlameGraph(page);
  await page.keyboard.press("/");
  await page.keyboard.type("mpi_init");
  const init = traced.functions.find(({ name }) => name.startsWith("MPI_Init"));
  await page.getByText(`${formatPercent(init.inclusive_s / totalOf(traced))} in or below the matches`).waitFor();
  await page.getByLabel("Source").selectOption("analysis");
  await page.getByLabel("Metric").selectOption("critical_path");
  await page.getByText(`${formatSeconds(traced.critical_path_s)} on all threads together`).waitFor();
  // Neither a menu nor a search that is over keeps the page's keys.
  await page.getByLabel("Metric").focus();
  for (const key of ["/", "Escape", "t"]) await page.keyboard.press(key);
  const { name, theme, metric } = await stateOf(page);
  assert.deepEqual([name, theme, metric], [undefined, "dark", "critical_path"]);
});

async function assertTrees(page) {
  await tab(page, "Trees");
  const [top] = traced.functions,
    system = region(page, "System");
  await page.getByRole("button", { name: "Functions" }).click();
  await region(page, "Call path")
    .getByRole("treeitem")
    .filter({ hasText: top.name })
    .filter({ hasText: formatSeconds(top.exclusive_s) })
    .click();
  await eventually(async () =>
    assert.deepEqual(
      (await system.locator(".figures b").allTextContents()).slice(0, 3),
      [top.spread.min_s, top.spread.mean_s, top.spread.max_s].map(formatSeconds),
    ),
  );
  await page.getByRole("button", { name: "Tree" }).click();
  await page.getByText("Wait states and their causes").click();
  await region(page, "Metric").getByText("Critical path").click();
  await eventually(async () =>
    assert.equal(await system.locator(".value").first().textContent(), formatSeconds(traced.critical_path_s)),
  );
}

pageTest("the three trees follow each other, by mouse and by keys", async (page) => {
  await page.goto(url);
  await assertTrees(page);
  await page.getByLabel("Source").selectOption("");
  await region(page, "Metric").getByText("Calls").click();
  const paths = page.getByRole("tree", { name: "Call path" }),
    calls = traced.functions.reduce((sum, item) => sum + (item.calls ?? 0), 0);
  await paths.getByText(formatCount(calls), { exact: true }).first().click();
  await page.keyboard.press("ArrowLeft");
  await eventually(async () => assert.equal(await paths.getByRole("treeitem").count(), 1));
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  await paths.getByRole("treeitem", { selected: true }).getByText(MARKUP).waitFor();
  await region(page, "System").locator("header").getByText(MARKUP).waitFor();
});

pageTest("two runs are compared", async (page) => {
  await page.goto(url);
  await tab(page, "Compare");
  await page.getByText("summed", { exact: true }).click();
  const change = traced.duration_s / summed.duration_s - 1;
  await eventually(async () =>
    assert.deepEqual(await cellsOf(page.getByLabel("Duration")), [
      [
        "Duration",
        formatSeconds(summed.duration_s),
        formatSeconds(traced.duration_s),
        `${change > 0 ? "+" : "−"}${formatPercent(Math.abs(change))}`,
      ],
    ]),
  );
  const finalize = [summed, traced].map((report) =>
    formatSeconds(report.functions.find(({ name }) => name === "MPI_Finalize").spread.mean_s),
  );
  const shown = async () =>
    (await cellsOf(region(page, "Functions").locator("tr", { hasText: "MPI_Finalize" })))[0]?.slice(1, 3);
  await eventually(async () => assert.deepEqual(await shown(), finalize));
  await page.getByRole("button", { name: "Swap" }).click();
  await eventually(async () => assert.deepEqual(await shown(), finalize.toReversed()));
});

pageTest("a large archive of another tool opens its nodes on request", async (page) => {
  run(program("generate_trace"), "--ranks=320", "--events=30000", "--slow-rank=37", "--pattern=allreduce", "large");
  const report = reportOf("large/traces.otf2");
  await page.goto((await startViewer("large/traces.otf2")).url);
  await assertOverview(page, report);
  assert.deepEqual(await region(page, "Archive").locator("dt").allTextContents(), ["Written by", "Trace"]);
  await tab(page, "Trees");
  await region(page, "Metric").getByText("Computation").click();
  await page.getByText("Most, rank 37").waitFor();
  const rows = region(page, "System").getByRole("treeitem");
  assert.equal(await rows.count(), 20);
  await rows.first().click();
  await rows.getByText("Rank 37").waitFor();
  assert.equal(await rows.count(), 36);
});

pageTest("a damaged archive says so, and claims nothing else", async (page) => {
  run(program("generate_trace"), "--events=500", "damaged");
  run("truncate", "--size=30", "damaged/traces/1.evt");
  await page.goto((await startViewer("damaged/traces.otf2")).url);
  await page.getByText("1.evt is truncated").waitFor();
  assert.equal(await page.getByText(/^complete$|Nothing stands out|Nothing was recorded/).count(), 0);
});

pageTest(
  "the exported page works from disk with no network",
  async (page) => {
    strail("export", "--format=html", "-o", "page.html", traced.path);
    const address = pathToFileURL(join(work, "page.html")).href,
      requests = [];
    page.on("request", (request) => request.url().startsWith("data:") || requests.push(request.url()));
    await page.goto(address);
    await assertOverview(page, traced);
    await page.locator("a.finding").first().click();
    await page.locator(".page-timeline canvas").hover({ position: { x: 700, y: 30 } });
    await page.getByRole("tooltip").getByText("Rank 0").waitFor();
    await assertFlameGraph(page);
    await assertTrees(page);
    assert.deepEqual(requests, [address]);
  },
  { offline: true },
);
