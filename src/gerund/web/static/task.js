// One kind of task on the server. Starting another cancels the one before.

import { ask, send } from "./api.js";
import { sentence } from "./dom.js";

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class TaskRunner {
  #run = null;

  constructor(kind, status) {
    Object.assign(this, { kind, status });
    addEventListener("pagehide", () => this.stop());
  }

  get isRunning() {
    return this.#run !== null;
  }

  stop() {
    const run = this.#run;
    this.#run = null;
    this.status?.clear();
    if (run?.id) cancel(run.id);
  }

  // `onNews` gets each report with the rows that are new. Resolves to whether it ran to its end.
  async start(body, { doing, onNews, again = () => this.start(body, { doing, onNews }) }) {
    this.stop();
    const run = (this.#run = { id: null, rows: 0 });
    // It is followed to its end, so that the rows which it had finished reach the screen.
    const interrupt = () => cancel(run.id);
    try {
      let report = await ask("POST", `/tasks/${this.kind}`, body);
      run.id = report.id;
      if (this.#run !== run) cancel(run.id);
      for (let wait = 30; this.#run === run; wait = Math.min(1.3 * wait, 500)) {
        run.rows += report.rows.length;
        if (report.state === "failed") throw new Error(report.error);
        onNews(report);
        if (report.state !== "running") {
          this.#run = null;
          if (report.state === "cancelled") this.status?.note("Cancelled. What was done is kept.", "Carry on", again);
          else this.status?.clear();
          return report.state === "done";
        }
        this.status?.working(report.message ?? doing(report, run.rows), report.progress, interrupt);
        await pause(report.rows.length >= 1000 ? 0 : wait);
        report = await ask("GET", `/tasks/${run.id}?after=${run.rows}`);
      }
    } catch (error) {
      if (this.#run === run) {
        this.#run = null;
        this.status?.error(sentence(error.message), "Try again", again);
      }
    }
    return false;
  }
}

function cancel(id) {
  send("DELETE", `/tasks/${id}`, null, { keepalive: true }).catch(() => {});
}
