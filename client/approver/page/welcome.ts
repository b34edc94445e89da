// The screens of pairing.
import { acceptInvitation, type Invitation, invitationIn, MAX_DEVICE_NAME, type Pairing } from "../pairing.ts";
import { button, type Child, el, setText } from "./dom.ts";

const UNSUPPORTED = "This browser cannot make Ed25519 or X25519 keys. Update it.";

export function screen(title: string, ...children: Child[]): HTMLElement {
  return el("section", { class: "card screen" }, el("h2", { tabindex: "-1" }, title), ...children);
}

/** An installed page may not be the one that a scanned link opens, so a link can be pasted too. */
export function linkForm(onInvitation: (invitation: Invitation) => void): HTMLElement {
  const link = el("input", { type: "text", inputmode: "url", autocomplete: "off", autocapitalize: "off" });
  const fault = el("p", { class: "note danger", role: "alert", hidden: true });
  const form = el(
    "form",
    {},
    el(
      "p",
      {},
      "On your computer, run ",
      el("code", {}, "shiin remote pair"),
      " and scan the code with this phone’s camera.",
    ),
    el("label", { class: "field" }, "Or paste its link", link),
    fault,
    el("button", { class: "plain" }, "Continue"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const invitation = invitationIn(link.value);
    setText(fault, invitation ? "" : "That is not a whole pairing link.");
    if (!invitation) return;
    form.reset();
    onInvitation(invitation);
  });
  return form;
}

export function invitationScreen(invitation: Invitation, onEnd: (pairing?: Pairing) => unknown): HTMLElement {
  const guess = /iPhone|iPad|Android/.exec(navigator.userAgent)?.[0] ?? "Browser";
  const name = el("input", { type: "text", value: guess, maxlength: String(MAX_DEVICE_NAME), autocomplete: "off" });
  const fault = el("p", { class: "note danger", role: "alert", hidden: true });
  const pair = button("Pair", "primary", async () => {
    pair.disabled = true;
    try {
      await onEnd(await acceptInvitation(invitation, name.value.trim() || guess));
    } catch (error) {
      setText(fault, (error as Error).name === "NotSupportedError" ? UNSUPPORTED : (error as Error).message);
      pair.disabled = false;
    }
  });
  const through = new URL(invitation.server).host;
  return screen(
    `Pair with ${invitation.machine}?`,
    el(
      "p",
      {},
      `This device will be able to answer its agents’ held actions. Messages go encrypted through ${through}.`,
    ),
    el("label", { class: "field" }, "This device’s name in the log", name),
    fault,
    el(
      "div",
      { class: "actions" },
      button("Cancel", "plain", () => onEnd()),
      pair,
    ),
  );
}

export function codeScreen({ machine, code = "" }: Pairing, cancel: () => unknown): HTMLElement {
  return screen(
    "Compare the code",
    el("p", { class: "code", role: "img", "aria-label": [...code.replace(" ", "")].join(" ") }, code),
    el("p", {}, `If the terminal on ${machine} shows the same, answer yes there.`),
    el("p", { class: "aside" }, "If it shows another or none, cancel and start again with a new link."),
    button("Cancel", "plain", cancel),
  );
}
