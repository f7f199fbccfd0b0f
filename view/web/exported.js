// The page that `strail export --format=html` writes. It has no server, but the answers that view/bundle.c asked for.
import { setTransport } from "./lib/server.js";
import { coarseTimelinePage } from "./pages/coarse-timeline.js";
import { flamePage } from "./pages/flame.js";
import { overviewPage } from "./pages/overview.js";
import { treesPage } from "./pages/trees.js";
import { Shell } from "./shell/shell.js";

const MISSING = "This file has that only for the largest call paths and functions; strail view has it for all.";
const answers = JSON.parse(document.getElementById("answers")?.textContent ?? "");

/**
 * @param {string} path
 * @param {URLSearchParams} query
 */
function answerTo(path, query) {
  const answer =
    answers[[path, ...["source", "metric", "path", "function", "own"].map((name) => query.get(name) ?? "")].join("|")];
  if (path !== "profile/functions" || !answer) return answer;
  const search = query.get("search")?.toLowerCase() ?? "";
  const found = answer.functions.filter((/** @type {{name: string}} */ { name }) =>
    name.toLowerCase().includes(search),
  );
  return { functions: found.slice(0, Number(query.get("limit"))) };
}

setTransport(async (url, { body }) => {
  const [path, query] = url.replace(/^api\/runs\/[^/]*\//, "").split("?");
  const answer = answerTo(path, body instanceof URLSearchParams ? body : new URLSearchParams(query));
  return new Response(JSON.stringify(answer ?? { error: MISSING }), { status: answer ? 200 : 404 });
});

const status = answerTo("status", new URLSearchParams());
const pages = [overviewPage, ...(status.index.state === "ready" ? [coarseTimelinePage] : []), flamePage, treesPage];
const shell = new Shell(pages.map((page) => ({ ...page, needsRun: false })));
shell.start();
