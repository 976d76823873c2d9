// Replay: the slider, its buttons and keys, and the address that links to the move on show.
import { fill, h, icon, iconButton } from "./dom.js";
import { VERBS, whole } from "./words.js";

const REPLAY_SECONDS = 20;
const SLOWEST_MOVE = 450;

export class Transport {
  constructor(onChange) {
    this.onChange = onChange;
    this.story = null;
    this.timer = null;
    this.readAddress();
    this.slider = h("input", { type: "range", min: 0, "aria-label": "Move", oninput: () => this.seek(+this.slider.value) });
    this.caption = h("output.clip");
    this.playButton = iconButton("play", "Play or pause (space)", () => this.toggle());
    this.playButton.classList.add("primary", "seat0");
    const step = (by) => () => this.seek(this.story.shown + by);
    const [first, last] = [() => this.seek(0), () => this.seek(Infinity)];
    const copy = h("button.wide", { onclick: () => this.copyLink(copy), hidden: !navigator.clipboard }, "Copy link");
    this.element = h("section.card.transport",
      iconButton("first", "Start (Home)", first), iconButton("previous", "Back (←)", step(-1)), this.playButton,
      iconButton("next", "Forward (→)", step(1)), iconButton("last", "Latest (End)", last), this.slider, this.caption, copy);
    const keys = { ArrowLeft: step(-1), ArrowRight: step(1), Home: first, End: last, " ": () => this.toggle() };
    const shifted = { ArrowLeft: step(-20), ArrowRight: step(20) };
    addEventListener("keydown", (event) => {
      const action = (event.shiftKey ? shifted : keys)[event.key];
      const typing = event.target.matches?.(`input[type=search], select${event.key === " " ? ", button" : ""}`);
      if (!action || typing || !this.story || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    });
    addEventListener("hashchange", () => (this.readAddress(), onChange()));
  }

  /** `wanted` is a number of moves. It is infinite while the page keeps up with play. */
  readAddress() {
    const [, step, seat] = location.hash.match(/^#step=(\d+)(?:&seat=([01]))?$/) ?? [];
    this.wanted = step ? 2 * step + Number(seat ?? 0) + 1 : location.hash === "#start" ? 0 : Infinity;
  }

  address(moves) {
    if (moves === Infinity) return location.pathname;
    return location.pathname + (moves ? `#step=${(moves - 1) >> 1}&seat=${(moves - 1) & 1}` : "#start");
  }

  async copyLink(button) {
    await navigator.clipboard.writeText(location.origin + this.address(this.story.shown));
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy link"), 1500);
  }

  seek(moves, playing = false) {
    this.wanted = moves >= this.story.moves.length ? Infinity : Math.max(0, moves);
    this.story.shown = Math.min(this.wanted, this.story.moves.length);
    if (!playing || this.wanted === Infinity) this.pause();
    // Browsers limit how often the address may change.
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => history.replaceState(null, "", this.address(this.wanted)), 150);
    this.onChange();
  }

  pause() {
    clearInterval(this.timer);
    if (this.timer) fill(this.playButton, icon("play", ""));
    this.timer = null;
  }

  toggle() {
    if (this.timer) return this.pause();
    if (this.wanted === Infinity) this.seek(0);
    const each = Math.min(SLOWEST_MOVE, (1000 * REPLAY_SECONDS) / this.story.moves.length);
    const stride = Math.ceil(30 / each);
    this.timer = setInterval(() => this.seek(this.story.shown + stride, true), each * stride);
    fill(this.playButton, icon("pause", ""));
  }

  update(story) {
    this.story = story;
    story.shown = Math.min(this.wanted, story.moves.length);
    Object.assign(this.slider, { max: story.moves.length, value: story.shown });
    const { move } = story;
    const told = move ? [`Step ${whole(move.step)}`, ` · ${story.agents[move.seat]} ${VERBS[move.kind]}`] : ["Before the first move", ""];
    fill(this.caption, h("b", told[0]), told[1]);
    this.slider.setAttribute("aria-valuetext", told.join(""));
  }
}
