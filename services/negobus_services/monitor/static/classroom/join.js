// Where a student types a name, and is sent on to their seat.
import { h } from "../dom.js";
import { setPlace } from "../frame.js";
import { errorBox, mountAlone } from "../seat/controls.js";
import { ask } from "../seat/server.js";

const inLink = location.pathname.split("/")[2]?.toLowerCase();
const earlier = JSON.parse(localStorage.getItem("joined"));
const field = (id, label, attributes) => h("label.field", label, h("input", { id, type: "text", required: true, ...attributes }));
const error = errorBox();
const submit = h("button.primary.seat0", { id: "join" }, "Join");
const form = h(
  "form.stack",
  { onsubmit: (event) => (event.preventDefault(), join()) },
  !inLink && field("code", "Class code", { autocapitalize: "none", autocomplete: "off" }),
  field("name", "Your name", { autocomplete: "given-name", maxlength: 60 }),
  error.element,
  submit,
  h("p.note", "Your lecturer and your classmates will see this name."),
);

/** Drawn once for this browser. With it the server gives the same seat again, if its first answer was lost. */
function ticket() {
  localStorage.ticket ??= crypto.getRandomValues(new Uint32Array(4)).join("-").padEnd(16, "-");
  return localStorage.ticket;
}

async function join() {
  const code = inLink || form.elements.code.value;
  submit.disabled = true;
  const reply = await ask("/api/join", { code, name: form.elements.name.value, ticket: ticket() });
  error.say(reply.error);
  if (reply.status === 429) return setTimeout(join, 1000 + 3000 * Math.random());
  submit.disabled = !reply.error;
  if (reply.error) return;
  localStorage.setItem("joined", JSON.stringify({ code: code.trim().toLowerCase(), ...reply }));
  location.replace(reply.link);
}

const returning = earlier && earlier.code === (inLink || earlier.code);
const back = returning && [h("a.go", { id: "return", href: earlier.link }, `Go on as ${earlier.name}`), h("p.muted", "Or join as someone else:")];
mountAlone(h("section.card.narrow", h("h1", "Join the class"), back, form));
setPlace(["Join"]);
