// The page's state, and the labelling of the whole folder that keeps it fresh.

import { megabytes, setUpAdding } from "./adding.js";
import { ask, send } from "./api.js";
import { Detail } from "./detail.js";
import { NONE, byId, counted, element, sentence } from "./dom.js";
import { Grid } from "./grid.js";
import { setUpSearch } from "./search.js";
import { Status } from "./status.js";
import { TaskRunner } from "./task.js";
import { fitTilesTo } from "./tiles.js";

const state = { videos: new Map(), rows: new Map(), actions: [], found: new Map(), chosen: null, uploadLimit: 0 };
const [pageStatus, labelStatus] = [new Status("page-status"), new Status("label-status")];
const labeller = new TaskRunner("label", labelStatus);
const [lapsedStatus, changedStatus] = [new Status("lapsed-status"), new Status("changed-status")];
const grid = new Grid(state, open);
const detail = new Detail(state, { onRows: takeRows, onFound: () => grid.draw(), onChange: changed });
const leaveSearch = setUpSearch(state, refresh, open);
const field = byId("actions");
let task = null;
let beforeCorrection = null; // Each video's label, until the labels after a correction are all in.
let version = null; // Of the corrections and uploads, as of the last look.
let unread = null; // Actions that were sent, and whose names have not come back yet.

function open(video, event, hit) {
  detail.open(video, hit);
  grid.draw();
  // From the keyboard, and on a narrow screen, go on to the player. Escape leads back.
  if (event?.detail === 0) byId("detail").focus({ preventScroll: true });
  if (matchMedia("(max-width: 900px)").matches) byId("detail").scrollIntoView();
}

function takeRows(rows) {
  for (const row of rows) state.rows.set(row.id, row);
  grid.draw();
  detail.draw();
}

async function refresh() {
  try {
    const library = await ask("GET", "/videos");
    state.videos = new Map(library.videos.map((video) => [video.id, video]));
    state.uploadLimit = library.upload_limit;
    byId("folder").textContent = library.folder ?? "";
    byId("limit").textContent = `Up to ${megabytes(library.upload_limit)} each. Nothing leaves this computer.`;
    if (state.chosen && !state.videos.has(state.chosen.id)) detail.open(null);
    pageStatus.clear();
    grid.draw();
    return library;
  } catch (error) {
    pageStatus.error(sentence(error.message), "Reload", () => location.reload());
  }
}

// Until their new ones come, videos keep the rows that they have for the same actions.
async function label(actions) {
  let isStarted = false;
  changedStatus.clear();
  unread = actions;
  const onNews = (report) => {
    if (!isStarted && report.progress !== null) {
      isStarted = true;
      [task, unread] = [report.id, null];
      byId("download").disabled = byId("save-detector").disabled = false;
      if (JSON.stringify(report.actions) !== JSON.stringify(state.actions)) state.rows.clear();
      state.found.clear();
      offerLapsed(report);
      for (const row of state.rows.values()) row.isStale = true;
      state.actions = report.actions;
      takeRows(report.rows);
      detail.ask();
    } else if (report.rows.length) takeRows(report.rows);
  };
  const doing = (report, done) =>
    report.progress === null
      ? "Reading the actions"
      : `Labelled ${done.toLocaleString()} of ${counted(state.videos.size, "video")}`;
  const isDone = await labeller.start({ actions }, { doing, onNews, again: () => label(actions) });
  if (isDone && beforeCorrection) tellOfChanges();
  if (unread === actions && !labeller.isRunning) unread = null;
}

function tellOfChanges() {
  const others = [...state.rows.values()].filter((row) => !row.is_corrected && beforeCorrection.has(row.id));
  const count = others.filter((row) => row.action !== beforeCorrection.get(row.id)).length;
  beforeCorrection = null;
  changedStatus.note(`That changed ${count ? counted(count, "other label") : "no other label"}.`);
}

function offerLapsed({ lapsed, actions }) {
  if (!lapsed.length) return lapsedStatus.clear();
  const names = [...new Set(lapsed.map(({ was, action }) => (was ? `“${was}” as “${action}”` : `“${NONE}”`)))];
  const text = `${counted(lapsed.length, "correction")} from before this change of actions ${lapsed.length > 1 ? "are" : "is"} set aside.`;
  lapsedStatus.note(text, `Keep ${names.join(" and ")}`, async () => {
    try {
      for (const { id, action } of lapsed) await send("PUT", `/videos/${id}/correction`, { actions, action });
      changed();
    } catch (error) {
      lapsedStatus.error(`That was not saved: ${error.message}`);
    }
  });
}

async function hasChanged() {
  const before = version;
  version = await ask("GET", "/changes").then((changes) => changes.version, () => before);
  return version !== before;
}

async function changed({ isCorrection = false } = {}) {
  const byModel = [...state.rows.values()].filter((row) => !row.is_corrected);
  if (isCorrection) beforeCorrection ??= new Map(byModel.map((row) => [row.id, row.action]));
  await hasChanged();
  if ((await refresh()) && (unread || state.actions.length)) label(unread ?? state.actions);
}

// The server is asked, since a change may come from another browser or from a program.
async function followChanges() {
  if (!document.hidden && (await hasChanged())) await changed();
  setTimeout(followChanges, 1000);
}

async function download() {
  try {
    await detail.saving;
    const csv = await (await send("GET", `/tasks/${task}/labels.csv`)).blob();
    element("a", { href: URL.createObjectURL(csv), download: "labels.csv" }).click();
  } catch (error) {
    labelStatus.error(sentence(error.message), "Label again", changed);
  }
}

async function saveDetector() {
  try {
    await detail.saving;
    const file = await (await send("POST", "/detector", { actions: state.actions })).blob();
    element("a", { href: URL.createObjectURL(file), download: "detector.gerund" }).click();
  } catch (error) {
    changedStatus.error(sentence(error.message));
  }
}

byId("actions-form").onsubmit = (event) => {
  event.preventDefault();
  if (!field.value.trim()) {
    labeller.stop();
    return labelStatus.error("Type one or more actions, with commas between them.");
  }
  leaveSearch();
  beforeCorrection = null;
  label(field.value);
  refresh();
};
field.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  field.form.requestSubmit();
};
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("textarea, [type=search], select")) {
    event.preventDefault();
    byId("query").focus();
  } else if (event.key === "Escape" && byId("detail").contains(event.target)) {
    document.querySelector("#left > section:not([hidden]) .tile[tabindex='0']")?.focus();
  }
});
fitTilesTo(byId("left"));
byId("download").onclick = download;
byId("save-detector").onclick = saveDetector;
setUpAdding(state, async (video) => {
  await changed();
  open(video);
});

await hasChanged();
const library = await refresh();
field.readOnly = Boolean(library?.has_detector);
if (field.readOnly || !field.value) field.value = library?.actions ?? "";
if (library?.actions && !unread && !task) label(library.actions);
else if (document.activeElement === document.body) field.focus();
followChanges();
