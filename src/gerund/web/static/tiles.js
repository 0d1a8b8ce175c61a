// Thumbnails that open a video, and moving among them with the arrow keys.

import { mediaPath } from "./api.js";
import { element } from "./dom.js";

export function tile(video, onOpen, at) {
  const src = `/api${mediaPath(video, "thumbnail", at === undefined ? {} : { at })}`;
  const picture = element("img", { loading: "lazy", alt: "", draggable: false, src });
  picture.onerror = () => picture.remove();
  const badge = element("span", { className: "badge" });
  const made = element(
    "button",
    { type: "button", className: "tile", title: video.name, tabIndex: -1, onclick: onOpen },
    element("span", { className: "picture" }, picture, badge),
    element("span", { className: "caption" }, video.name.split("/").at(-1)),
  );
  return Object.assign(made, { badge });
}

export function fitTilesTo(container) {
  const [least, gap] = [112, 10];
  new ResizeObserver(([{ contentRect }]) => {
    const room = contentRect.width + gap;
    const side = Math.floor(room / Math.max(Math.floor(room / (least + gap)), 1)) - gap;
    container.style.setProperty("--tile", `${side}px`);
  }).observe(container);
}

// Tab stops at one tile, so that the player is never hundreds of presses away.
export function keepOneTabStop(container) {
  const tiles = [...container.querySelectorAll(".tile")];
  const stop =
    tiles.find((each) => each === document.activeElement) ??
    tiles.find((each) => each.ariaCurrent === "true") ??
    tiles[0];
  for (const each of tiles) each.tabIndex = each === stop ? 0 : -1;
}

export function followArrowKeys(container) {
  container.addEventListener("keydown", (event) => {
    const tiles = [...container.querySelectorAll(".tile")];
    const at = tiles.indexOf(event.target);
    const next = at < 0 || event.altKey ? undefined : neighbour(tiles, at, event.key);
    if (next) {
      event.preventDefault();
      next.focus();
      keepOneTabStop(container);
    }
  });
}

function neighbour(tiles, at, key) {
  if (key === "ArrowDown" || key === "ArrowUp") {
    const here = tiles[at].getBoundingClientRect();
    const ahead = key === "ArrowDown" ? tiles.slice(at) : tiles.slice(0, at).reverse();
    const boxes = ahead.map((each) => [each, each.getBoundingClientRect()]);
    const top = boxes.find(([, box]) => box.top !== here.top)?.[1].top;
    const offset = ([, box]) => Math.abs(box.left - here.left);
    return boxes.filter(([, box]) => box.top === top).sort((a, b) => offset(a) - offset(b))[0]?.[0];
  }
  return tiles[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: tiles.length - 1 }[key]];
}
