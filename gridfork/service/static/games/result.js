// A finished evaluation.

import { api, follow } from "../api.js";
import { button, el, fill, hint, problem, select, swatch, table } from "../dom.js";
import { draw } from "../plot.js";

export async function showResult(place, job, signal) {
  const picture = await api(`jobs/${job.job}/picture`, { signal });
  const colours = new Map(Object.entries(picture.colours));
  const [names, ...others] = Object.values(picture.columns);
  const rows = names.map((name, row) => [[swatch(colours.get(name)), name], ...others.map((column) => column[row])]);
  const plot = el("div", { className: "fan" });
  fill(
    place,
    el(
      "div",
      {},
      el("p", { className: "verdict" }, picture.verdict),
      hint(`${picture.question}, from timeslot ${job.result.timeslot}.`),
    ),
    table(Object.keys(picture.columns), rows, picture.numbers),
    plot,
    hint(
      picture.baseline,
      job.result.trials > 1 && " Bands and whiskers are 95% intervals.",
      " Click an action in the legend to hide it.",
    ),
    picture.warnings.map((line) => el("p", { className: "warning" }, line)),
    sharing(job, signal),
    adopting(job, names, signal),
  );
  await draw(plot, picture.figure, signal);
}

/** Commits an action in a copy of the game, which leaves the game itself as it is. */
function adopting({ game, request, result }, names, signal) {
  const [action, status] = [Object.assign(select(names), { ariaLabel: "Action to play" }), el("div")];
  const play = button("Play it in a new game", async () => {
    play.disabled = true;
    try {
      const made = await api(`games/${game}/branches`, { body: { timeslot: result.timeslot } });
      const moves = { [result.broker]: request.actions[action.value] };
      const body = { from: result.timeslot, to: result.timeslot + result.horizon, moves };
      await follow(await api(`games/${made.game}/advance`, { body, job: true }), status, signal);
      location.hash = `#/games/${made.game}`;
    } catch (error) {
      fill(status, problem(error));
      play.disabled = false;
    }
  });
  return [el("div", { className: "line adopt" }, action, play), status];
}

function sharing(job, signal) {
  const link = el("input", {
    value: location.href,
    readOnly: true,
    ariaLabel: "Link to this result",
    onfocus: () => link.select(),
  });
  const copy = button("Copy link", async () => {
    link.select();
    // The clipboard is there only on localhost and over HTTPS.
    const copied = await navigator.clipboard?.writeText(link.value).then(
      () => true,
      () => false,
    );
    fill(copy, copied ? "Copied" : "Press Ctrl+C");
  });
  const href = URL.createObjectURL(new Blob([JSON.stringify(job.result)], { type: "application/json" }));
  signal.addEventListener("abort", () => URL.revokeObjectURL(href));
  return el(
    "div",
    { className: "line sharing" },
    link,
    copy,
    el("a", { href, download: `result-${job.job}.json` }, "JSON"),
  );
}
