// Adding videos, by dropping them on the page or by choosing them.

import { upload } from "./api.js";
import { byId } from "./dom.js";
import { Status } from "./status.js";

export function setUpAdding(state, onAdded) {
  const status = new Status("upload-status");
  const [chooser, cover] = [byId("chooser"), byId("drop")];
  let queue = Promise.resolve();

  async function add(files) {
    const [added, problems] = [[], []];
    for (const file of files) {
      try {
        if (file.size > state.uploadLimit) {
          throw new Error(`it is over the limit of ${megabytes(state.uploadLimit)}; put it in the folder instead`);
        }
        const sending = upload(file, (share) => status.working(`Adding ${file.name}`, share, sending.cancel));
        const video = await sending.done;
        if (!video) break;
        added.push(video);
      } catch (error) {
        problems.push(`${file.name} was not added: ${error.message}`);
      }
    }
    if (problems.length) status.error(problems.join("\n"), "Dismiss", () => status.clear());
    else status.clear();
    if (added.length) await onAdded(added[0]);
  }

  function enqueue(list) {
    const files = [...list];
    queue = queue.then(() => add(files));
  }

  byId("add").onclick = () => chooser.click();
  chooser.onchange = () => {
    enqueue(chooser.files);
    chooser.value = "";
  };
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    cover.hidden = false;
  });
  cover.ondragleave = () => (cover.hidden = true);
  addEventListener("drop", (event) => {
    cover.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    enqueue(event.dataTransfer.files);
  });
}

export const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString()} MB`;
