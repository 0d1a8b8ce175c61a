// The chosen video: its player, timeline, answers and correction.

import { ask, send } from "./api.js";
import { Boxes } from "./boxes.js";
import { NONE, bar, byId, colourOf, element, percent, sentence, setText } from "./dom.js";
import { Player } from "./player.js";
import { Status } from "./status.js";
import { Stretches } from "./stretches.js";
import { TaskRunner } from "./task.js";
import { Timeline } from "./timeline.js";
import { Why } from "./why.js";

export class Detail {
  #status = new Status("video-status");
  #labeller = new TaskRunner("label", null);
  #stretches = new Stretches(
    (method, body) => this.#change(method, `/videos/${this.state.chosen.id}/correction`, { actions: this.state.actions, ...body }),
    () => this.#player.time,
  );
  #timeline = new Timeline(
    (time) => this.#player.seek(time),
    (video, actions) => {
      this.state.found.set(video.id, actions);
      this.onFound();
      this.#drawBoxes();
    },
    this.#stretches,
  );
  #player = new Player((time, duration) => {
    this.#timeline.setPlayhead(time / duration);
    this.#drawBoxes();
  });
  #boxes = new Boxes();
  #hit = null; // What a search found in this video, with the query as its `action`.
  #why = new Why();
  #details = null;
  #drawn = null;
  #menuFor = null; // What the menu was last filled for.
  #picked = null; // What the user has chosen in it and not yet saved.
  saving = Promise.resolve();

  constructor(state, { onRows, onFound, onChange }) {
    Object.assign(this, { state, onRows, onFound, onChange });
    byId("answer").onchange = () => (this.#picked = { action: state.actions[byId("answer").selectedIndex] ?? null });
    byId("why").onclick = () =>
      this.#why.isOpen ? this.#why.close() : this.#why.open(state.chosen, state.actions);
    byId("correct-form").onsubmit = (event) => {
      event.preventDefault();
      const action = state.actions[byId("answer").selectedIndex] ?? null;
      this.#change("PUT", `/videos/${state.chosen.id}/correction`, { actions: state.actions, action });
    };
    byId("undo").onclick = () => {
      byId("answer").focus();
      this.#change("DELETE", `/videos/${state.chosen.id}/correction`, { actions: state.actions });
    };
    byId("remove").onclick = () =>
      confirm(`Remove gerund's copy of ${state.chosen.name}?`) &&
      this.#change("DELETE", `/uploads/${state.chosen.id}`);
  }

  async open(video, hit) {
    this.#hit = hit;
    if (video && this.#details?.id === video.id && this.#details.version === video.version) {
      if (hit) this.#player.seek(hit.start);
      return this.#drawBoxes();
    }
    this.state.chosen = video;
    this.#details = this.#picked = null;
    this.#player.close();
    this.#stretches.reset();
    this.#status.clear();
    this.#why.close();
    this.ask();
    if (!video) return;
    byId("name").textContent = byId("name").title = video.name;
    byId("remove").hidden = !video.is_upload;
    byId("player").hidden = false;
    try {
      const details = await ask("GET", `/videos/${video.id}`);
      if (this.state.chosen !== video) return;
      this.#player.open((this.#details = details), hit?.start ?? 0);
      if (details.warning) this.#status.note(details.warning);
      this.ask();
    } catch (error) {
      if (this.state.chosen !== video) return;
      byId("player").hidden = byId("what").hidden = true;
      this.#status.error(`This video cannot be read: ${error.message}`);
    }
  }

  // After the video, the actions or the corrections have changed.
  ask() {
    const { chosen, actions, rows } = this.state;
    this.#labeller.stop();
    this.#timeline.clear();
    this.#stretches.offer(this.#details ? actions : []);
    this.draw();
    if (!this.#details || !actions.length) return this.#why.close();
    if (!rows.has(chosen.id) || rows.get(chosen.id).isStale) {
      // It need not wait for its turn in the folder.
      this.#labeller.start({ actions, videos: [chosen.id] }, { onNews: (report) => this.onRows(report.rows) });
    }
    this.#timeline.load(this.#details, actions);
    if (this.#why.isOpen) this.#why.open(chosen, actions);
  }

  draw() {
    const { chosen, actions, rows } = this.state;
    byId("nothing-chosen").hidden = Boolean(chosen);
    byId("chosen").hidden = !chosen;
    this.#drawBoxes();
    const row = chosen && rows.get(chosen.id);
    const look = JSON.stringify([chosen?.id, actions, row]);
    if (look === this.#drawn) return;
    this.#drawn = look;
    const isAnswered = Boolean(row && !row.error);
    byId("what").hidden = Boolean(row?.error && byId("player").hidden);
    byId("why").hidden = byId("correct-form").hidden = !isAnswered;
    byId("undo").hidden = !row?.is_corrected;
    byId("ranking").replaceChildren(...(isAnswered ? row.top : []).map((each) =>
      bar(each.action, each.score, colourOf(each.action, actions))));
    if (!isAnswered) {
      const waiting = actions.length ? "Watching…" : "Type some actions to see which it shows.";
      return setText(byId("verdict"), row ? sentence(row.error) : waiting);
    }
    const remark = row.is_corrected ? "your label" : row.score === null ? "" : `${percent(row.score)} sure`;
    const others = row.is_corrected ? [] : (row.present ?? []).slice(1).map((each) => each.action);
    const also = others.length ? `; in other parts, ${others.join(", ")}` : "";
    byId("verdict").replaceChildren(element("b", {}, row.action ?? NONE), ` ${remark}${also}`);
    this.#fillMenu(row);
  }

  // What happens now comes first. At other times the answer's box still says where to look.
  #drawBoxes() {
    const { actions, rows } = this.state;
    const time = this.#player.time + 0.001; // A browser rounds the time that it jumps to.
    const isNow = (each) => each?.box && each.start <= time && time < each.end;
    const now = isNow(this.#hit) ? [this.#hit] : this.#timeline.segments.filter(isNow);
    const answer = rows.get(this.#details?.id);
    const shown = now.length || !answer?.box ? now : [answer];
    this.#boxes.draw(
      this.#details,
      shown.map(({ box, action }) => ({ box, name: action, colour: colourOf(action, actions), isNow: now.length > 0 })),
    );
  }

  // A new label from the model must not change what Save is about to store.
  #fillMenu(row) {
    const { chosen, actions } = this.state;
    const purpose = JSON.stringify([chosen.id, actions, row.is_corrected && [row.action]]);
    if (purpose === this.#menuFor) return;
    this.#menuFor = purpose;
    const options = [...actions, null];
    const { action } = this.#picked && options.includes(this.#picked.action) ? this.#picked : row;
    byId("answer").replaceChildren(...options.map((name) => new Option(name ?? NONE)));
    byId("answer").selectedIndex = options.indexOf(action);
  }

  #change(...request) {
    const picked = this.#picked;
    this.saving = this.saving.then(async () => {
      try {
        await send(...request);
        if (this.#picked === picked) this.#picked = null;
        this.#status.clear();
        this.onChange({ isCorrection: request[1].endsWith("/correction") });
      } catch (error) {
        this.#status.error(`That was not saved: ${error.message}`);
      }
    });
  }
}
