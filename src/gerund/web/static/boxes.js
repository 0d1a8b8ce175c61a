// Draws over the player where an action happens, and dims what lies outside the region.

import { byId, element } from "./dom.js";

export class Boxes {
  #drawn = null;

  constructor() {
    const screen = byId("video");
    screen.onresize = () => byId("boxes").style.setProperty("--aspect", screen.videoWidth / screen.videoHeight);
  }

  // `video` has the details that the server gives of it.
  draw(video, boxes) {
    const { size, region } = video ?? {};
    const look = JSON.stringify([size, region, boxes]);
    if (look === this.#drawn) return;
    this.#drawn = look;
    const dimmed = size && region ? [placed("region", region, size)] : [];
    byId("boxes").replaceChildren(...dimmed, ...(size ? boxes.map((each) => named(each, size)) : []));
  }
}

function named({ box, name, colour, isNow }, size) {
  const made = placed("box", box, size);
  made.style.setProperty("--colour", colour);
  made.classList.toggle("other-time", !isNow);
  // Its name must stay within the picture.
  made.classList.toggle("high", box[1] < 0.1 * size[1]);
  made.classList.toggle("right", box[0] > 0.5 * size[0]);
  made.append(element("span", { className: "name" }, name));
  return made;
}

// In shares of the picture, since a converted piece may have fewer pixels than the file.
function placed(className, box, size) {
  const made = element("div", { className });
  const [left, top, width, height] = box.map((pixels, at) => `${(100 * pixels) / size[at % 2]}%`);
  Object.assign(made.style, { left, top, width, height });
  return made;
}
