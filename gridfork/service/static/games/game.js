// One game: its course, the form for a what-if, and the answer.

import { FIRST_TIMESLOT, api, follow } from "../api.js";
import { button, card, el, fill, hint, problem, when } from "../dom.js";
import { whatIf } from "./form.js";
import { showResult } from "./result.js";
import { timeline } from "./timeline.js";

const DAY = 24;

export async function showGame(root, id, jobId, signal) {
  const [game, names, job] = await Promise.all([
    api(`games/${id}`, { signal }),
    api("registry", { signal }),
    jobId && api(`jobs/${jobId}`, { signal }),
  ]);
  if (job && (job.game !== game.game || job.kind !== "evaluation")) throw new Error("This game has no such result.");
  document.title = `${game.game} · Gridfork`;

  // A game that is over has no future left at its last timeslot.
  const over = game.timeslot === game.last_timeslot;
  const course = timeline(
    game,
    job?.request.timeslot ?? (over ? Math.floor((FIRST_TIMESLOT + game.timeslot) / 2) : game.timeslot),
  );
  if (game.data_only) {
    const note = hint("This game was imported with --data-only, so it can be looked at, but not branched.");
    fill(root, heading(game, signal), card("Its course", course.node, note));
    return course.load(signal);
  }

  const [answer, earlier] = [el("div", { className: "stack answer" }), el("div")];
  const form = whatIf(game, names, job?.request, course, async (request) => {
    const made = await api(`games/${id}/evaluations`, { body: request, job: true });
    history.pushState(null, "", `#/games/${id}/${made.job}`);
    show(made);
  });
  fill(
    answer,
    el(
      "div",
      { className: "empty" },
      el("img", { src: "static/icon.svg", alt: "" }),
      hint(
        "Each action is played in copies of the game, beside a baseline in which nothing is changed. " +
          "Their difference appears here.",
      ),
    ),
  );
  fill(
    root,
    heading(game, signal),
    card([step(1), "Pick a timeslot"], course.node),
    el(
      "div",
      { className: "columns what-if" },
      card([step(2), "Say what to try"], form),
      card([step(3), "See what it is worth"], answer),
      earlier,
    ),
  );

  let replaced = new AbortController();
  async function show(shown) {
    replaced.abort();
    const current = AbortSignal.any([signal, (replaced = new AbortController()).signal]);
    try {
      answer.parentNode.scrollIntoView({ block: "nearest" });
      await showResult(answer, await follow(shown, answer, current), current);
      answer.parentNode.scrollIntoView({ block: "nearest" });
      await listEarlier(earlier, id, current);
    } catch (error) {
      if (!current.aborted) fill(answer, problem(error));
    }
  }

  await Promise.all([course.load(signal), job ? show(job) : listEarlier(earlier, id, signal)]);
}

const step = (number) => el("span", { className: "step" }, String(number));

const origin = ({ game, timeslot }) => [el("a", { href: `#/games/${game}` }, game), ` at ${timeslot}`];

function heading(game, signal) {
  const status = el("div");
  const onward = button("Play another day", async () => {
    onward.disabled = true;
    try {
      const body = { from: game.timeslot, to: Math.min(game.timeslot + DAY, game.last_timeslot) };
      await follow(await api(`games/${game.game}/advance`, { body, job: true }), status, signal);
      history.replaceState(null, "", `#/games/${game.game}`);
      dispatchEvent(new Event("hashchange"));
    } catch (error) {
      fill(status, problem(error));
      onward.disabled = false;
    }
  });
  const open = game.timeslot < game.last_timeslot;
  const stands = open
    ? `played to timeslot ${game.timeslot} of ${game.last_timeslot}`
    : `ended at timeslot ${game.timeslot}`;
  return el(
    "div",
    { className: "heading" },
    el("h1", {}, `Game ${game.game}`),
    hint(stands, game.origin && [", copied from ", origin(game.origin)]),
    status,
    open && !game.data_only && onward,
  );
}

async function listEarlier(place, id, signal) {
  const { jobs } = await api(`jobs?game=${id}`, { signal });
  const items = jobs
    .filter((job) => job.kind === "evaluation" && job.state !== "cancelled")
    .map((job) =>
      el(
        "li",
        {},
        el("a", { href: `#/games/${id}/${job.job}` }, job.title),
        hint(job.state === "done" ? when(job.created) : job.state),
      ),
    );
  fill(place, items.length > 0 && card("Results so far", el("ul", { className: "earlier" }, items)));
}
