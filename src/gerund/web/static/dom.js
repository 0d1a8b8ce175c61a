// Making elements. Text only ever enters the page as a text node or as a property.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export function button(text, onclick, className = "quiet") {
  return element("button", { type: "button", className, onclick }, text);
}

// Leaves alone what is in place already, so that focus and scrolling stay.
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, at) => {
    if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
  });
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function bar(name, share, colour, figure = percent(share)) {
  const fill = element("span", { className: "fill" });
  Object.assign(fill.style, { width: `${100 * Math.min(Math.max(share, 0), 1)}%`, background: colour });
  return element(
    "li",
    {},
    element("span", { className: "name", title: name }, name),
    element("span", { className: "track" }, fill),
    element("span", { className: "figure" }, figure),
  );
}

export const NONE = "None of these";
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function clock(time) {
  const whole = Math.floor(time);
  const two = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  const head = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`;
  return `${head}:${two(whole % 60)}`;
}

// Steps of the golden angle keep neighbours in the list apart.
export function colourOf(action, actions) {
  const place = actions.indexOf(action);
  return place < 0 ? "var(--grey)" : `oklch(0.66 0.15 ${(255 + 137.5 * place) % 360})`;
}
