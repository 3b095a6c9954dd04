// Talking to the service.

import { button, el, field, fill, hint } from "./dom.js";

export const FIRST_TIMESLOT = 360;

const POLL_S = 0.25;
const RETRY_MS = 1000;

let asking = null;

export async function api(path, { method, body, job = false, signal } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(job && { Prefer: "respond-async" }) };
  const options = { method: method ?? (body ? "POST" : "GET"), body: body && JSON.stringify(body), headers, signal };
  const response = await fetch(`v1/${path}`, options).catch((cause) => {
    throw Object.assign(new Error("The service does not answer. Is `gridfork serve` still running?", { cause }), {
      offline: !signal?.aborted,
    });
  });
  if (response.status === 401) {
    await (asking ??= askForToken(Boolean(token)).finally(() => (asking = null)));
    return api(path, { method, body, job, signal });
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

/** Shows a job's progress in `place` until it ends, also across a restart of the service. Gives the finished job. */
export async function follow(job, place, signal) {
  const [stage, bar] = [el("span", { role: "status" }), el("progress")];
  const cancel = () => api(`jobs/${job.job}`, { method: "DELETE" }).catch((error) => fill(stage, error.message));
  fill(place, el("div", { className: "working" }, stage, bar, button("Cancel", cancel)));
  while (job.state === "queued" || job.state === "running") {
    const { stage: title = "Waiting for its turn", done, total } = job.progress ?? {};
    fill(stage, `${title}…`);
    if (done) bar.value = done / total;
    else bar.removeAttribute("value");
    try {
      job = await api(`jobs/${job.job}?wait=${POLL_S}`, { signal });
    } catch (error) {
      if (!error.offline) throw error;
      fill(stage, "Waiting for the service to come back…");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  if (job.state !== "done") throw new Error(job.error?.message ?? "It was cancelled.");
  fill(place);
  return job;
}

function askForToken(again) {
  return new Promise((resolve) => {
    const input = el("input", { type: "password", required: true, pattern: "[!-~]+", autocomplete: "off" });
    const onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", input.value);
      dialog.remove();
      resolve();
    };
    const form = el(
      "form",
      { className: "stack", onsubmit },
      el("h2", {}, again ? "That token was refused" : "This service needs a token"),
      hint("Whoever started the service has it. It is kept until you close this tab."),
      field("Token", input),
      el("button", { className: "primary" }, "Continue"),
    );
    const dialog = el("dialog", { onclose: () => dialog.isConnected && dialog.showModal() }, form);
    document.body.append(dialog);
    dialog.showModal();
  });
}
