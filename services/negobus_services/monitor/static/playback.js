// Replay: the slider, its buttons and keys, and the address that links to the move on show.
import { fill, h, icon, iconButton } from "./dom.js";
import { VERBS, whole } from "./words.js";

const REPLAY_SECONDS = 20;
const SLOWEST_MOVE = 450;

export class Playback {
  constructor(onChange) {
    this.onChange = onChange;
    this.trace = null;
    this.timer = null;
    this.readAddress();
    this.slider = h("input", { type: "range", min: 0, "aria-label": "Move", oninput: () => this.seek(+this.slider.value) });
    this.caption = h("output.clip");
    this.playButton = iconButton("play", "Play or pause (space)", () => this.toggle());
    this.playButton.classList.add("primary", "seat0");
    const step = (by) => () => this.seek(this.trace.shown + by);
    const [first, last] = [() => this.seek(0), () => this.seek(Infinity)];
    const copy = h("button.wide", { onclick: () => this.copyLink(copy), hidden: !navigator.clipboard }, "Copy link");
    this.element = h("section.card.playback",
      iconButton("first", "Start (Home)", first), iconButton("previous", "Back (←)", step(-1)), this.playButton,
      iconButton("next", "Forward (→)", step(1)), iconButton("last", "Latest (End)", last), this.slider, this.caption, copy);
    const keys = { ArrowLeft: step(-1), ArrowRight: step(1), Home: first, End: last, " ": () => this.toggle() };
    const shifted = { ArrowLeft: step(-20), ArrowRight: step(20) };
    addEventListener("keydown", (event) => {
      const action = (event.shiftKey ? shifted : keys)[event.key];
      const typing = event.target.matches?.(`input[type=search], select${event.key === " " ? ", button" : ""}`);
      if (!action || typing || !this.trace || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    });
    addEventListener("hashchange", () => (this.readAddress(), onChange()));
  }

  /** `wanted` is how many moves to show: infinite to keep up with play, or until the `linked` move has arrived. */
  readAddress() {
    const [, step, seat = 0] = location.hash.match(/^#step=(\d+)(?:&seat=(\d+))?$/) ?? [];
    this.linked = step && { step: +step, seat: +seat };
    this.wanted = location.hash === "#start" ? 0 : Infinity;
  }

  address(moves) {
    if (moves === Infinity) return location.pathname;
    const move = this.trace.moves[moves - 1];
    return location.pathname + (move ? `#step=${move.step}&seat=${move.seat}` : "#start");
  }

  async copyLink(button) {
    await navigator.clipboard.writeText(location.origin + this.address(this.trace.shown));
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy link"), 1500);
  }

  seek(moves, playing = false) {
    this.linked = null;
    this.wanted = moves >= this.trace.moves.length ? Infinity : Math.max(0, moves);
    this.trace.shown = Math.min(this.wanted, this.trace.moves.length);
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
    const each = Math.min(SLOWEST_MOVE, (1000 * REPLAY_SECONDS) / this.trace.moves.length);
    const stride = Math.ceil(30 / each);
    this.timer = setInterval(() => this.seek(this.trace.shown + stride, true), each * stride);
    fill(this.playButton, icon("pause", ""));
  }

  update(trace) {
    this.trace = trace;
    const linked = this.linked && trace.moves.find(({ step, seat }) => step === this.linked.step && seat === this.linked.seat);
    if (linked) [this.wanted, this.linked] = [linked.position, null];
    trace.shown = Math.min(this.wanted, trace.moves.length);
    Object.assign(this.slider, { max: trace.moves.length, value: trace.shown });
    const { move } = trace;
    const told = move ? [`Step ${whole(move.step)}`, ` · ${trace.agents[move.seat]} ${VERBS[move.kind]}`] : ["Before the first move", ""];
    fill(this.caption, h("b", told[0]), told[1]);
    this.slider.setAttribute("aria-valuetext", told.join(""));
  }
}
