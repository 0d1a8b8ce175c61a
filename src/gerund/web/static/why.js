// "Why?": what decided an answer, and apart from that, what else was seen.

import { bar, byId, clock, element, percent } from "./dom.js";
import { Status } from "./status.js";
import { TaskRunner } from "./task.js";

const MEANINGS = {
  appearance: "How it looks",
  change: "How it changes",
  detail: "How it looks, closely",
  motion: "How it moves",
  objects: "The objects in it",
  sentences: "Its captions",
};

export class Why {
  #runner = new TaskRunner("explain", new Status("why-status"));

  get isOpen() {
    return !byId("reasons").hidden;
  }

  close() {
    this.#runner.stop();
    this.#show(false);
  }

  async open(video, actions) {
    this.#show(true);
    const isDone = await this.#runner.start(
      { actions, video: video.id },
      {
        doing: (report) => (report.progress == null ? "Getting the models ready" : "Looking closer"),
        onNews: ({ rows: [row] }) => row && byId("explanation").replaceChildren(...reasons(row)),
      },
    );
    if (isDone) byId("reasons").scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  #show(isOpen) {
    byId("reasons").hidden = !isOpen;
    byId("why").ariaExpanded = String(isOpen);
    byId("explanation").replaceChildren();
  }
}

function reasons({ error, explanation }) {
  if (error) return [element("p", {}, error)];
  const { decided, context, background, subject } = explanation;
  const lift = decided.examples ?? 0;
  const extras = [...objects(context.objects), ...captions(context.captions)];
  return [
    background.length && element("p", {}, `It looks more like: ${background.join(", ")}.`),
    element("h3", {}, decided.action ? `What spoke for “${decided.action}”` : "Nothing spoke for any action"),
    element("ol", { className: "bars" }, ...decided.descriptors.flatMap(share)),
    Math.abs(lift) > 0.1 && element("p", {}, `Your corrections made it ${lift > 0 ? "more" : "less"} likely.`),
    subject && element("p", {}, aboutSubject(subject)),
    ...objects(decided.objects),
    ...captions(decided.captions),
    extras.length && element("h3", {}, "Also seen, with no effect on the answer"),
    ...extras,
  ].filter(Boolean);
}

function aboutSubject({ box, start, end, travel, gave_answer }) {
  const when = start === null ? "" : ` from ${clock(start)} to ${clock(Math.ceil(end))}`;
  if (!box) return `The camera is fixed, and nothing moved${when}.`;
  if (!gave_answer) return `The camera is fixed. The answer comes from the still scene, and not from what moved within ${box}${when}.`;
  const speed = Number(travel.toFixed(1));
  const how = speed ? `travelled ${speed} times its own height a second` : "stayed in one place";
  return `The camera is fixed. Something moved within ${box}${when}, and ${how}.`;
}

function share({ descriptor, share: part, action, score, is_correction, phrases }) {
  const alone = action ? `${descriptor} alone: ${action}, ${percent(score)}` : `${descriptor}: no vote`;
  const correction = `${descriptor}: a correction, which favours ${action ?? "no action over another"}`;
  return [
    bar(MEANINGS[descriptor] ?? descriptor, part, "var(--accent)"),
    element("li", { className: "aside" }, is_correction ? correction : alone),
    phrases.length && element("li", { className: "aside" }, `It sees ${phrases.join("; ")}.`),
  ].filter(Boolean);
}

function objects(seen) {
  const chips = seen.map(({ name, definition, probability }) =>
    element("li", { title: definition }, `${name.split(",")[0]} `, element("span", { className: "faint" }, percent(probability))),
  );
  return chips.length ? [element("ul", { className: "chips", ariaLabel: "Objects" }, ...chips)] : [];
}

function captions(said) {
  const hasTimes = new Set(said.map((each) => each.start)).size > 1;
  const lines = said.map(({ text, start }) =>
    element("li", {}, hasTimes && start !== null && element("span", { className: "faint" }, `${clock(start)} `), `“${text}”`),
  );
  return lines.length ? [element("ul", { className: "captions", ariaLabel: "Captions" }, ...lines)] : [];
}
