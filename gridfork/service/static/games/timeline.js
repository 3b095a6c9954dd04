// Cash, price and market share over time, and the timeslot that is picked in them.

import { FIRST_TIMESLOT, api } from "../api.js";
import { el, fill, hint, problem, swatch } from "../dom.js";
import { draw } from "../plot.js";

const CHARTS = { cash: "Cash", price: "Wholesale price per MWh", share: "Market share" };

/** Gives its `node`, the picked `timeslot`, and `load`, which draws the charts. It calls `onpick` after a change. */
export function timeline(game, timeslot) {
  const limits = { min: FIRST_TIMESLOT, max: Math.min(game.timeslot, game.last_timeslot - 1) };
  const slider = el("input", { type: "range", ...limits, ariaLabel: "Slide to a timeslot" });
  const number = el("input", { type: "number", ...limits, ariaLabel: "Timeslot" });
  const [moment, legend] = [hint(), el("div", { className: "legend" })];
  const plots = Object.fromEntries(
    Object.keys(CHARTS).map((name) => [name, el("div", { className: `chart ${name}` })]),
  );
  const figures = Object.entries(CHARTS).map(([name, title]) =>
    el("figure", {}, el("figcaption", {}, title), plots[name]),
  );
  const charts = el("div", { className: "charts" }, figures);
  const picker = el("div", { className: "picker" }, el("label", {}, "Timeslot", number), slider, moment);
  const self = {
    node: el("div", { className: "stack" }, legend, charts, !game.data_only && picker),
    onpick() {},
    load,
  };

  function pick(wanted) {
    self.timeslot = slider.value = number.value = Math.max(limits.min, Math.min(limits.max, Math.round(wanted)));
    const hours = self.timeslot - FIRST_TIMESLOT;
    fill(moment, `day ${Math.floor(hours / 24) + 1}, hour ${hours % 24}. Click a chart to move it.`);
    const line = {
      type: "line",
      x0: self.timeslot,
      x1: self.timeslot,
      yref: "paper",
      y0: 0,
      y1: 1,
      line: { width: 1.5, dash: "3px,3px", color: "#1f2933" },
    };
    for (const plot of Object.values(plots))
      if (plot.layout && !game.data_only) Plotly.relayout(plot, { shapes: [line] });
    self.onpick();
  }

  async function load(signal) {
    try {
      const found = await api(`games/${game.game}/charts`, { signal });
      fill(
        legend,
        Object.entries(found.colours).map(([name, colour]) => el("span", {}, swatch(colour), name)),
      );
      for (const [name, plot] of Object.entries(plots)) {
        (await draw(plot, found[name], signal)).on("plotly_click", (event) => pick(event.points[0].x));
      }
      pick(self.timeslot);
    } catch (error) {
      fill(charts, problem(error));
    }
  }

  slider.oninput = () => pick(slider.valueAsNumber);
  number.oninput = () => number.value && number.validity.valid && pick(number.valueAsNumber);
  number.onchange = () => pick(number.valueAsNumber || self.timeslot);
  pick(timeslot);
  return self;
}
