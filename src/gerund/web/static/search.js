// The search box, and its hits in place of the folder.

import { byId, clock, counted, percent } from "./dom.js";
import { Status } from "./status.js";
import { TaskRunner } from "./task.js";
import { followArrowKeys, keepOneTabStop, tile } from "./tiles.js";

export function setUpSearch(state, refresh, onOpen) {
  const status = new Status("search-status");
  const runner = new TaskRunner("search", status);
  const [query, tiles] = [byId("query"), byId("hit-tiles")];

  function show(areHits) {
    byId("hits").hidden = !areHits;
    byId("library").hidden = areHits;
    tiles.replaceChildren();
  }

  function leave() {
    runner.stop();
    query.value = "";
    show(false);
  }

  function hitTile(hit, text) {
    const video = state.videos.get(hit.id);
    const made = tile(video, (event) => onOpen(video, event, { ...hit, action: text }), hit.start);
    made.badge.textContent = `${clock(hit.start)} · ${percent(hit.score)}`;
    made.classList.toggle("weak", hit.score < 0.05);
    return made;
  }

  async function search() {
    const text = query.value.trim();
    if (!text) return leave();
    show(true);
    byId("hits-title").textContent = `Moments like “${text}”`;
    const rows = [];
    const isDone = await runner.start(
      { query: text, ...(state.actions.length && { actions: state.actions }) },
      {
        doing: (report) => (report.progress == null ? "Searching" : "Watching new videos, which happens once"),
        onNews: (report) => rows.push(...report.rows),
        again: search,
      },
    );
    if (!isDone) return;
    if (rows.some((row) => !state.videos.has(row.id))) await refresh();
    const hits = rows.filter((row) => !row.error && state.videos.has(row.id));
    tiles.replaceChildren(...hits.map((hit) => hitTile(hit, text)));
    keepOneTabStop(tiles);
    const remarks = [
      !hits.length && "There is nothing to search yet.",
      hits[0]?.score < 0.5 && "Nothing is a good match. These come closest.",
      hits.length < rows.length && `${counted(rows.length - hits.length, "video")} could not be read.`,
    ].filter(Boolean);
    if (remarks.length) status.note(remarks.join(" "));
  }

  byId("search-form").onsubmit = (event) => {
    event.preventDefault();
    search();
  };
  query.oninput = () => query.value || leave();
  byId("leave-search").onclick = () => {
    leave();
    query.focus();
  };
  followArrowKeys(tiles);
  return leave;
}
