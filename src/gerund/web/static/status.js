// A line that tells of work: its progress with a way to cancel it, or its end.

import { button, byId, element, sentence, setText } from "./dom.js";

export class Status {
  constructor(id) {
    this.node = byId(id);
    this.node.setAttribute("role", "status");
  }

  clear() {
    this.#show("");
  }

  // Without a progress, the bar only shows that something is going on.
  working(text, progress, cancel) {
    if (!this.node.classList.contains("working")) {
      const meter = element("progress", { ariaLabel: "Progress" });
      this.#show("working", element("span"), meter, button("Cancel", () => this.cancel()));
    }
    const [label, meter] = this.node.children;
    this.cancel = cancel;
    setText(label, sentence(text));
    if (progress == null) meter.removeAttribute("value");
    else meter.value = progress;
  }

  note(text, offer, accept) {
    this.#show("note", element("span", {}, sentence(text)), offer && button(offer, accept));
  }

  error(text, offer, accept) {
    this.#show("error", element("span", {}, text), offer && button(offer, accept));
  }

  #show(kind, ...children) {
    const hadFocus = this.node.contains(document.activeElement);
    this.node.className = `status ${kind}`;
    this.node.replaceChildren(...children.filter(Boolean));
    if (hadFocus) this.node.querySelector("button")?.focus();
  }
}
