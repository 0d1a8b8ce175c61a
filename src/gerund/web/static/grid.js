// The folder as thumbnails, grouped by action.

import { NONE, arrange, button, byId, colourOf, counted, element, percent, setText } from "./dom.js";
import { followArrowKeys, keepOneTabStop, tile } from "./tiles.js";

const AT_FIRST = 30;
const [NO_ACTION, WAITING, FAILED] = [Symbol(NONE), Symbol("Not labelled yet"), Symbol("Cannot be read")];

export class Grid {
  #tiles = new Map();
  #groups = new Map();

  constructor(state, onOpen) {
    Object.assign(this, { state, onOpen });
    byId("least-sure").onchange = () => this.draw();
    followArrowKeys(byId("groups"));
  }

  draw() {
    const { videos, rows, actions, found } = this.state;
    const focused = document.activeElement;
    const members = new Map([...actions, NO_ACTION, WAITING, FAILED].map((key) => [key, []]));
    for (const video of videos.values()) members.get(groupOf(rows.get(video.id)))?.push(video);
    const sureness = (video) => rows.get(video.id)?.score ?? 2;
    const order = byId("least-sure").checked ? 1 : -1;
    const sections = [];
    for (const [key, own] of members) {
      own.sort((a, b) => order * (sureness(a) - sureness(b)));
      if (own.length) sections.push(this.#section(key, own));
    }
    arrange(byId("groups"), sections);
    if (focused.classList.contains("tile")) focused.focus({ preventScroll: true });
    keepOneTabStop(byId("groups"));
    // A video stands under one action, and may show others in its parts and in its timeline.
    const inParts = [...videos.keys()].flatMap((id) => [
      ...(rows.get(id)?.present ?? []).map((each) => each.action),
      ...(found.get(id) ?? []),
    ]);
    const shown = new Set(inParts);
    const unused = actions.filter((action) => !members.get(action).length && !shown.has(action));
    const isWhole = !members.get(WAITING).length;
    const remark = !actions.length
      ? ". Type some actions above to sort them."
      : isWhole && unused.length
        ? `. Not found: ${unused.length > 6 ? counted(unused.length, "action") : unused.join(", ")}`
        : "";
    setText(byId("count"), counted(videos.size, "video") + remark);
    byId("tools").hidden = !videos.size;
    byId("no-videos").hidden = Boolean(videos.size);
  }

  #section(key, videos) {
    const group = this.#groups.get(key) ?? this.#newGroup(key);
    const rest = videos.length - group.shown;
    group.heading.style.borderColor = colourOf(key, this.state.actions);
    group.heading.hidden = key === WAITING && !this.state.actions.length;
    group.more.hidden = rest <= 0;
    setText(group.count, videos.length.toLocaleString());
    setText(group.more, `Show more (${rest.toLocaleString()} left)`);
    arrange(group.tiles, videos.slice(0, group.shown).map((video) => this.#tile(video)));
    // Small groups share a line, and each has room for its name.
    group.section.style.setProperty("--tiles", Math.max(Math.min(videos.length, group.shown), 2));
    return group.section;
  }

  #newGroup(key) {
    const name = key.description ?? key;
    const count = element("span", { className: "faint" });
    const heading = element("h2", { title: name }, element("span", { className: "name" }, name), count);
    const tiles = element("div", { className: "tiles" });
    const more = button("", () => {
      group.shown += 4 * AT_FIRST;
      this.draw();
    });
    const section = element("section", { className: "group", ariaLabel: name }, heading, tiles, more);
    const group = { section, heading, count, tiles, more, shown: AT_FIRST };
    this.#groups.set(key, group);
    return group;
  }

  #tile(video) {
    const key = `${video.id}/${video.version}`;
    if (!this.#tiles.has(key)) this.#tiles.set(key, tile(video, (event) => this.onOpen(video, event)));
    const made = this.#tiles.get(key);
    const row = this.state.rows.get(video.id);
    setText(made.badge, row?.is_corrected ? "✓ yours" : row?.score == null ? "" : percent(row.score));
    made.ariaCurrent = String(video.id === this.state.chosen?.id);
    return made;
  }
}

function groupOf(row) {
  return !row ? WAITING : row.error ? FAILED : (row.action ?? NO_ACTION);
}
