// A lane for each action that happens in the chosen video. A click jumps there.

import { byId, clock, colourOf, element, percent } from "./dom.js";
import { Status } from "./status.js";
import { TaskRunner } from "./task.js";

export class Timeline {
  #status = new Status("timeline-status");
  #runner = new TaskRunner("timeline", this.#status);
  #lanes = new Map();
  segments = [];

  constructor(onJump, onSegments, stretches) {
    Object.assign(this, { onJump, onSegments, stretches });
  }

  clear() {
    this.#runner.stop();
    this.#lanes.clear();
    this.segments = [];
    byId("lanes").replaceChildren();
  }

  setPlayhead(share) {
    byId("lanes").style.setProperty("--playhead", `${100 * share}%`);
  }

  async load(video, actions) {
    this.clear();
    let isShown = false;
    const isDone = await this.#runner.start(
      { actions, video: video.id },
      {
        doing: () => "Making the timeline",
        onNews: (report) => {
          for (const row of report.rows) this.#add(row, video.duration, report.actions);
          this.segments.push(...report.rows);
          if (!isShown && report.progress !== null) {
            isShown = true;
            this.stretches.show(report.stretches);
          }
          if (report.rows.length) this.onSegments(video, [...this.#lanes.keys()]);
        },
        again: () => this.load(video, actions),
      },
    );
    if (isDone && !this.#lanes.size) this.#status.note("The timeline finds none of the actions.");
  }

  #add({ action, start, end, score }, duration, actions) {
    const title = `${action}, ${clock(start)} to ${clock(end)}, ${percent(score)}`;
    const segment = element("button", { type: "button", className: "segment", title, ariaLabel: title });
    Object.assign(segment.style, {
      left: `${(100 * start) / duration}%`,
      width: `${(100 * (end - start)) / duration}%`,
      background: colourOf(action, actions),
    });
    const track = this.#lanes.get(action) ?? this.#newLane(action, duration);
    // A key has no place to click at, and a sliver is too narrow to aim within.
    segment.onclick = (event) => {
      this.stretches.suggest({ start, end });
      if (event.detail && segment.offsetWidth > 12) return;
      event.stopPropagation();
      this.onJump(start);
    };
    track.append(segment);
  }

  #newLane(action, duration) {
    const track = element("div", { className: "lane" });
    track.onclick = (event) => {
      const box = track.getBoundingClientRect();
      this.onJump((duration * (event.clientX - box.left)) / box.width);
    };
    byId("lanes").append(element("span", { className: "name", title: action }, action), track);
    this.#lanes.set(action, track);
    return track;
  }
}
