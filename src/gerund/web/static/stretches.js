// Corrections of a stretch of the chosen video: the form that makes one, and those that hold.

import { NONE, button, byId, element } from "./dom.js";

export class Stretches {
  #actions = [];

  // `onChange` gets the method and the body of a request, and `now` gives the playhead's time.
  constructor(onChange, now) {
    this.onChange = onChange;
    byId("start-here").onclick = () => (byId("stretch-start").value = now().toFixed(1));
    byId("end-here").onclick = () => (byId("stretch-end").value = now().toFixed(1));
    byId("stretch-form").onsubmit = (event) => {
      event.preventDefault();
      const [start, end] = ["stretch-start", "stretch-end"].map((id) => byId(id).valueAsNumber);
      onChange("PUT", { start, end, action: this.#actions[byId("stretch-answer").selectedIndex] ?? null });
    };
  }

  reset() {
    byId("stretch-form").reset();
    this.show([]);
  }

  offer(actions) {
    byId("stretch").hidden = !actions.length;
    if (JSON.stringify(actions) === JSON.stringify(this.#actions)) return;
    this.#actions = actions;
    byId("stretch-answer").replaceChildren(...[...actions, NONE].map((name) => new Option(name)));
  }

  // A click on a segment is the quickest way to name a false alarm's times.
  suggest({ start, end }) {
    [byId("stretch-start").value, byId("stretch-end").value] = [start, end];
  }

  show(stretches) {
    const rows = stretches.map(({ start, end, action }) =>
      element(
        "li",
        { className: "heading" },
        element("span", {}, `Your label from ${start} s to ${end} s: ${action ?? NONE}`),
        button("Take back", () => this.onChange("DELETE", { start, end })),
      ),
    );
    byId("stretches").replaceChildren(...rows);
  }
}
