// Whether the debrief hides names. It can be chosen on the lecturer's page too, before any name is on show.
import { h } from "../dom.js";

export const namesHidden = () => localStorage.getItem("hide names") === "true";

export function namesSwitch(label, onChange) {
  const onchange = ({ target }) => (localStorage.setItem("hide names", target.checked), onChange?.());
  return h("label.switch", h("input", { id: "hide-names", type: "checkbox", checked: namesHidden(), onchange }), label);
}
