// Plays a file as it is or, where the browser cannot, in pieces that the server converts.

import { mediaPath, send } from "./api.js";
import { byId, clock, sentence } from "./dom.js";

const STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };

export class Player {
  #screen = byId("video");
  #video = null;
  #pieces = new Map();
  #piece = null; // Null while the file itself is played.
  #goal = null; // The time to go to, once the source has loaded.
  #turn = 0;
  #isPlaying = false;

  constructor(onTime) {
    this.onTime = onTime;
    const [screen, position] = [this.#screen, byId("position")];
    screen.onloadedmetadata = () => this.#loaded();
    screen.onerror = () => this.#failed();
    screen.ontimeupdate = () => this.#tell();
    screen.onended = () => this.#ended();
    screen.onclick = byId("play").onclick = () => this.#toggle();
    position.oninput = () => this.seek(position.valueAsNumber);
    position.onkeydown = (event) => {
      if (event.key in STEPS) this.seek(this.time + STEPS[event.key]);
      else if (event.key === " ") this.#toggle();
      else return;
      event.preventDefault();
    };
    byId("mute").onclick = () => (byId("mute").ariaPressed = String((screen.muted = !screen.muted)));
    byId("enlarge").onclick = () =>
      document.fullscreenElement ? document.exitFullscreen() : byId("player").requestFullscreen();
  }

  get time() {
    return this.#goal ?? this.#offset + this.#screen.currentTime;
  }

  get #offset() {
    return (this.#piece ?? 0) * (this.#video?.piece_seconds ?? 0);
  }

  // `video` has the details that the server gives of it.
  open(video, time) {
    this.close();
    this.#video = video;
    this.#goal = time;
    byId("position").max = video.duration;
    if (video.may_play) this.#screen.src = `/api${mediaPath(video, "file")}`;
    else this.#loadPiece(time);
    this.#tell();
  }

  close() {
    this.#turn += 1;
    this.#video = this.#piece = this.#goal = null;
    this.#keepPieces([]);
    this.#screen.removeAttribute("src");
    this.#screen.load();
    this.#setPlaying(false);
    this.#note("");
    byId("position").value = 0;
    byId("clock").textContent = "";
  }

  seek(wanted) {
    if (!this.#video) return;
    const time = Math.min(Math.max(wanted, 0), this.#video.duration);
    if (this.#piece !== null && this.#pieceAt(time) !== this.#piece) this.#loadPiece(time);
    else if (this.#goal !== null) this.#goal = time;
    else this.#screen.currentTime = time - this.#offset;
    this.#tell();
  }

  #toggle() {
    if (!this.#video) return;
    if (!this.#isPlaying && this.time >= this.#video.duration - 0.1) this.seek(0);
    this.#setPlaying(!this.#isPlaying);
  }

  #setPlaying(isPlaying) {
    this.#isPlaying = isPlaying;
    byId("play").ariaLabel = isPlaying ? "Pause" : "Play";
    // It is refused when the source changes meanwhile, and is then asked for again.
    if (isPlaying && this.#goal === null) this.#screen.play().catch(() => {});
    else this.#screen.pause();
  }

  #loaded() {
    const screen = this.#screen;
    // A browser may play only the sound, or keep another clock than the timeline's.
    const isRight = screen.videoWidth && Math.abs(screen.duration - this.#video.duration) < 1;
    if (this.#piece === null && !isRight) return this.#loadPiece(this.time);
    screen.currentTime = this.time - this.#offset;
    this.#goal = null;
    this.#note("");
    this.#setPlaying(this.#isPlaying);
  }

  #failed() {
    if (this.#piece !== null) this.#note("This browser cannot play H.264 video.");
    else if (this.#video) this.#loadPiece(this.time);
  }

  #ended() {
    const hasMore = this.#piece !== null && this.#piece + 1 < this.#video.pieces;
    if (hasMore) this.#loadPiece(this.#offset + this.#video.piece_seconds);
    else this.#setPlaying(false);
  }

  #pieceAt(time) {
    return Math.min(Math.floor(time / this.#video.piece_seconds), this.#video.pieces - 1);
  }

  async #loadPiece(time) {
    const [turn, number] = [++this.#turn, this.#pieceAt(time)];
    [this.#piece, this.#goal] = [number, time];
    this.#screen.pause();
    if (!this.#pieces.has(number)) {
      this.#note("Converting for this browser…");
      // While the slider is dragged, only the piece where it rests is worth converting.
      await new Promise((resolve) => setTimeout(resolve, this.#pieces.size ? 150 : 0));
    }
    try {
      const address = turn === this.#turn && (await this.#fetched(number));
      if (turn !== this.#turn) return;
      this.#screen.src = address;
      this.#keepPieces([number, number + 1]);
      if (number + 1 < this.#video.pieces) this.#fetched(number + 1).catch(() => {});
    } catch (error) {
      if (turn === this.#turn) this.#note(sentence(error.message));
    }
  }

  #fetched(number) {
    if (!this.#pieces.has(number)) {
      const response = send("GET", mediaPath(this.#video, "piece", { number }));
      this.#pieces.set(number, response.then((each) => each.blob()).then(URL.createObjectURL));
    }
    return this.#pieces.get(number);
  }

  #keepPieces(numbers) {
    for (const [number, address] of this.#pieces) {
      if (numbers.includes(number)) continue;
      address.then(URL.revokeObjectURL, () => {});
      this.#pieces.delete(number);
    }
  }

  #note(text) {
    Object.assign(byId("player-note"), { textContent: text, hidden: !text });
  }

  #tell() {
    if (!this.#video) return;
    const text = `${clock(this.time)} / ${clock(this.#video.duration)}`;
    Object.assign(byId("position"), { value: this.time, ariaValueText: text });
    byId("clock").textContent = text;
    this.onTime(this.time, this.#video.duration);
  }
}
