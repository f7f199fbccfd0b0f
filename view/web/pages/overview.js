// A run at a glance. Its numbers are those of `strail report`.
import { facts, fill, h, swatch } from "../lib/dom.js";
import { formatBytes, formatCount, formatPercent, formatSeconds, plural } from "../lib/format.js";
import { getOfRun, isPending, statuses, timelineAt } from "../lib/run.js";
import { encodeState } from "../lib/store.js";
import { efficiencyList, efficiencyTree } from "./efficiency.js";
import { stateBadge } from "./experiments.js";
import { metricColor } from "./metrics.js";
import {
  capitalised,
  card,
  colorOf,
  formatDate,
  functionLabel,
  hint,
  meter,
  numberCell,
  progressOf,
  remark,
  table,
  wideCell,
} from "./parts.js";

/** @typedef {import("../shell/page.js").Context} Context */
/** @typedef {import("../lib/run.js").Status} Status */
/** @typedef {import("./metrics.js").Metric} Metric */

const TOP_FUNCTIONS = 12;
const TOP_FINDINGS = 4;
const TOP_WAITS = 6;
const LEAST_SHARE = 0.0005;
const MOST_NOTICES = 8;

/** @param {Status} status */
function heading({ run, experiment }) {
  const about = [
    experiment.job && `Job ${experiment.job_name}`,
    experiment.run_count > 1 && run.name,
    experiment.tag,
    formatDate(run.start_time),
    run.mode && `mode ${run.mode}`,
  ];
  return h(
    "header",
    { class: "heading" },
    h(
      "div",
      {},
      h("h1", { class: "ellipsis" }, run.command?.[0]?.replace(/.*\//, "") ?? experiment.job_id),
      stateBadge(run),
      h("span", { class: "muted ellipsis" }, about.filter(Boolean).join(" · ")),
    ),
    h("code", { class: "muted ellipsis", title: run.command_line }, run.command_line || run.trace),
  );
}

/**
 * @param {string} tone
 * @param {string} title
 * @param {(string | false)[]} lines
 */
function notice(tone, title, lines) {
  const said = lines.filter(Boolean);
  const rest = said.length - MOST_NOTICES;
  const shown =
    tone === "error" || rest <= 0
      ? said
      : [...said.slice(0, MOST_NOTICES), `and ${rest} more, which strail report lists`];
  return (
    said.length > 0 &&
    h(
      "div",
      { class: `notice ${tone}`, role: "note" },
      h("h2", {}, title),
      shown.map((line) => h("p", {}, line)),
    )
  );
}

/** @param {Status} status whose run has what its report adds */
function notices({ run, experiment, analysis }) {
  const losses = (experiment.losses ?? []).filter((/** @type {any} */ loss) => !loss.run || loss.run === run.name);
  const unmatched = run.messages?.unmatched;
  return [
    notice("error", "The run did not end well", [
      run.state === "partial" && capitalised(run.reason ?? "it did not finish"),
      ...run.stuck_lines,
    ]),
    notice("error", "The trace cannot be analysed", [analysis.error ?? false]),
    notice("warning", "The recording is not whole", [
      ...losses.map((/** @type {any} */ loss) => capitalised(loss.text ?? "no cause is known")),
      run.ranks_recorded < run.ranks &&
        `Only ${formatCount(run.ranks_recorded)} of ${plural(run.ranks, "rank")} were recorded`,
      run.lost_events > 0 && `The trace lacks ${plural(run.lost_events, "event")}`,
      run.trace_end_s !== undefined &&
        `The trace stops at ${formatSeconds(run.trace_end_s)}; the profile has the whole run`,
      run.has_gaps === true &&
        "Parts were left out by a pause, a window, a choice of ranks or traffic with another MPI world",
      unmatched > 0 && `${plural(unmatched, "message")} seen by one side only`,
      run.clocks?.unfitted > 0 && `Times on ${plural(run.clocks.unfitted, "node")} rest on the system clock`,
      ...(run.flaws ?? []).map(capitalised),
    ]),
  ];
}

/** @param {any} run with what its report adds */
function tiles(run) {
  const { messages, efficiency, counters } = run;
  const rows = [
    [
      "Duration",
      run.duration_s !== undefined && formatSeconds(run.duration_s),
      run.critical_path_s > 0 && `critical path ${formatSeconds(run.critical_path_s)}`,
    ],
    [
      "Ranks",
      run.ranks && formatCount(run.ranks),
      [
        run.threads > run.ranks && plural(run.threads, "thread"),
        run.node_count && `on ${plural(run.node_count, "node")}`,
      ]
        .filter(Boolean)
        .join(" "),
    ],
    [
      "Parallel efficiency",
      efficiency?.parallel !== undefined && formatPercent(efficiency.parallel),
      "of the time is useful work",
    ],
    [
      "In MPI",
      run.mpi_share !== undefined && formatPercent(run.mpi_share),
      run.threads > run.ranks ? "of the main threads' time" : "of the ranks' time",
    ],
    [
      "Messages",
      messages?.count > 0 && formatCount(messages.count),
      `${formatBytes(messages?.bytes ?? 0)} point to point`,
    ],
    [
      "Peak memory",
      counters?.peak_memory && formatBytes(counters.peak_memory.max_bytes),
      `on rank ${counters?.peak_memory?.max_rank}`,
    ],
  ];
  return h(
    "div",
    { class: "tiles" },
    rows
      .filter(([, value]) => value)
      .map(([label, value, detail]) =>
        h(
          "div",
          { class: "card tile", "aria-label": label },
          h("span", { class: "muted" }, label),
          h("b", {}, value),
          hint(detail),
        ),
      ),
  );
}

/**
 * A link's attributes. A plain click changes the state as it is by then.
 * @param {Context} context
 * @param {import("../lib/store.js").Patch} patch
 */
function linkTo({ store }, patch) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    store.set(patch);
  };
  return { href: `#${encodeState({ ...store.state, ...patch })}`, onclick };
}

/**
 * @param {Context} context
 * @param {Metric[]} metrics
 */
function timeCard(context, metrics) {
  const [time] = metrics;
  const parts = metrics.filter(({ parent, total }) => parent === time.key && total >= LEAST_SHARE * time.total);
  return card(
    "Where the time went",
    hint(`${formatSeconds(time.total)} on all threads together`),
    h(
      "div",
      { class: "shares" },
      parts.map((part) =>
        h("span", {
          title: part.title,
          style: { flex: `${part.total / time.total} 0 1px`, background: metricColor(part) },
        }),
      ),
    ),
    h(
      "div",
      { class: "colors" },
      parts.map((part) =>
        h(
          "a",
          linkTo(context, { tab: "trees", metric: part.key, source: undefined }),
          swatch(metricColor(part)),
          part.title,
          h("b", {}, formatPercent(part.total / time.total)),
        ),
      ),
    ),
  );
}

/**
 * @param {Context} context
 * @param {any} report
 */
function findingsList(context, report) {
  if (!report.findings?.length)
    return remark(
      report.state === "partial" ? "Nothing stands out but the early end." : "Nothing stands out in this run.",
    );
  /** @type {HTMLElement[]} */
  const items = report.findings.map((/** @type {any} */ { text, cost_s: cost, worst }) => {
    const content = [h("span", { class: "cost" }, h("b", {}, formatSeconds(cost))), h("span", { class: "text" }, text)];
    if (!worst) return h("li", {}, h("div", { class: "finding" }, content));
    const link = linkTo(context, timelineAt(1e9 * worst.begin_s, 1e9 * worst.end_s, worst.location));
    return h(
      "li",
      {},
      h(
        "a",
        { class: "finding", ...link, title: "Show the worst instance on the timeline" },
        content,
        h("span", { class: "go" }, "›"),
      ),
    );
  });
  const rest = items.slice(TOP_FINDINGS);
  const more = h(
    "button",
    { class: "more", onclick: () => more.parentElement?.replaceWith(...rest) },
    `Show ${rest.length} more`,
  );
  return h("ol", { class: "findings" }, items.slice(0, TOP_FINDINGS), rest.length > 0 && h("li", {}, more));
}

/** @param {any} report */
function notes({ notes: texts = [], clock_repair: repair }) {
  const clocks =
    repair?.repaired &&
    `Clocks were repaired, by up to ${formatSeconds(repair.largest_shift_s)}, as ${plural(repair.violations, "event")} came before the cause.`;
  return [...texts, clocks].filter(Boolean).map((text) => h("p", { class: "note muted" }, text));
}

/**
 * @param {any[]} functions as in the report, where a rank's least and most time and the calls may be missing
 * @param {number} time of all threads
 * @param {number} ranks
 */
function functionsTable(functions, time, ranks) {
  const top = functions.slice(0, TOP_FUNCTIONS).filter((item) => item.exclusive_s > 0);
  return table(
    ["Function", "", "#Share", "#Time", "#Min", "#Max", "#Calls"],
    top.map((item) =>
      h(
        "tr",
        {},
        wideCell(functionLabel(item)),
        h("td", { class: "bar" }, meter(item.exclusive_s / top[0].exclusive_s, colorOf(item))),
        numberCell(formatPercent(item.exclusive_s / time)),
        numberCell(formatSeconds(item.exclusive_s / ranks)),
        numberCell(item.spread && formatSeconds(item.spread.min_s)),
        numberCell(
          item.spread && h("span", { title: `on rank ${item.spread.max_rank}` }, formatSeconds(item.spread.max_s)),
        ),
        numberCell(item.calls !== undefined && formatCount(item.calls)),
      ),
    ),
  );
}

/**
 * @param {Context} context
 * @param {Metric[]} metrics of the analysis
 * @param {Record<string, number>} waits as in the report
 * @param {number} time of all threads
 */
function waitsTable(context, metrics, waits, time) {
  const kinds = metrics
    .filter((metric) => metric.is_wait && waits[`${metric.key}_s`] > 0)
    .map((metric) => ({ metric, seconds: waits[`${metric.key}_s`] }))
    .sort((a, b) => b.seconds - a.seconds)
    .slice(0, TOP_WAITS);
  if (!kinds.length) return remark("None was found. Calls that never returned do not count.");
  return table(
    ["Kind", "", "#Share", "#Time"],
    kinds.map(({ metric, seconds }) =>
      h(
        "tr",
        { "data-key": metric.key },
        wideCell(
          h(
            "a",
            linkTo(context, { tab: "trees", metric: metric.key, source: "analysis", path: undefined }),
            capitalised(metric.title),
          ),
        ),
        h("td", { class: "bar" }, meter(seconds / kinds[0].seconds, metricColor(metric))),
        numberCell(formatPercent(seconds / time)),
        numberCell(formatSeconds(seconds)),
      ),
    ),
  );
}

/** @param {Status} status */
function jobCard({ run, experiment }) {
  const { job = {} } = experiment;
  const environment = Object.entries(run.environment ?? {})
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");
  return card(
    experiment.job ? "Job" : "Archive",
    null,
    h(
      "div",
      { class: "about" },
      facts([
        ["Job", job.name],
        ["Ended", experiment.job_ending],
        ["User", job.user],
        ["Account", job.account],
        ["Cluster", job.cluster],
        ["Partition", job.partition],
        ["Nodes", job.nodes],
        ["Written by", run.creator],
      ]),
      facts([
        ["Program", run.binary],
        ["MPI", run.mpi_library],
        ["Environment", environment],
        ["Directory", job.work_dir],
        ["Experiment", job.id && experiment.path],
        ["Trace", run.trace],
      ]),
    ),
  );
}

/**
 * What can be told while the trace is analysed.
 * @param {Context} context
 */
async function earlyReport(context) {
  const { functions } = await getOfRun(context, "profile/functions", { limit: TOP_FUNCTIONS });
  return { functions: functions.map((/** @type {any} */ item) => ({ ...item, exclusive_s: item.own })) };
}

/**
 * @param {Context} context
 * @param {Status} status
 * @param {HTMLElement} progress stands in for what needs the analysis
 */
async function sections(context, status, progress) {
  const pending = isPending(status.analysis),
    analysed = status.analysis.state === "ready";
  const hasProfile = status.run.profile !== undefined || analysed;
  /** @type {any[]} */
  const [report, profile, analysis] = await Promise.all([
    !pending ? getOfRun(context, "report") : hasProfile ? earlyReport(context) : {},
    hasProfile && getOfRun(context, "profile/metrics").catch(context.fail),
    analysed && getOfRun(context, "profile/metrics", { source: "analysis" }),
  ]);
  const time = profile ? profile.metrics[0].total : 0;
  const factors = efficiencyTree(report.efficiency);
  const noTrace = status.has_trace
    ? "The trace could not be analysed."
    : ["Wait states need a trace. Record one with ", h("code", {}, "--trace=mpi"), "."];
  const later = () => remark("This comes with the analysis.");
  const run = { ...status.run, ...report };
  // Empty cards would claim that all is well.
  if (!hasProfile && status.analysis.state === "failed")
    return [heading({ ...status, run: { ...run, state: "damaged" } }), ...notices({ ...status, run }), jobCard(status)];
  return [
    heading({ ...status, run }),
    ...notices({ ...status, run }),
    tiles(run),
    h(
      "div",
      { class: "pair" },
      h(
        "div",
        { class: "stack" },
        card(
          "Efficiency",
          hint("each is the product of those below it"),
          pending ? later() : factors.length ? efficiencyList(factors) : remark("This run gives no efficiency."),
        ),
        time > 0 && timeCard(context, profile.metrics),
        card(
          "Wait states",
          hint("on all threads together"),
          pending
            ? later()
            : analysis
              ? waitsTable(context, analysis.metrics, report.waits ?? {}, time)
              : remark(h("span", {}, noTrace)),
        ),
      ),
      h(
        "div",
        { class: "stack" },
        card(
          "Findings",
          hint("with the run time that each costs"),
          pending ? progress : findingsList(context, report),
          notes(report),
        ),
        card(
          "Functions",
          hint("own time; the mean, least and most of a rank"),
          report.functions && time > 0
            ? functionsTable(report.functions, time, profile.ranks)
            : pending
              ? later()
              : remark("Nothing was recorded."),
        ),
      ),
    ),
    jobCard(status),
  ];
}

/** @type {import("../shell/page.js").Page} */
export const overviewPage = {
  id: "overview",
  title: "Overview",
  needsRun: true,
  async mount(root, context) {
    const column = h("div", { class: "column" });
    const progress = h("div");
    fill(root, column);
    for await (const status of statuses(context)) {
      fill(progress, progressOf(isPending(status.index) ? status.index : status.analysis));
      if (!column.hasChildNodes() || !isPending(status.analysis))
        fill(column, await sections(context, status, progress));
    }
  },
};
