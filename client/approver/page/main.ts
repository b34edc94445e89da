// The approver's page: loads the pairings, and chooses what to show.
import { PairedMachine } from "../machine.ts";
import { type Invitation, invitationIn, type Pairing } from "../pairing.ts";
import { RequestBoard } from "./board.ts";
import { REACH_LABELS } from "./controls.ts";
import { button, el, setChildren, setText } from "./dom.ts";
import { addPairing, forgetPairing, loadPairings, updatePairing } from "./pairings.ts";
import { codeScreen, invitationScreen, linkForm, screen } from "./welcome.ts";

const main = document.querySelector("main") as HTMLElement;
const reachLabel = document.querySelector("#reach") as HTMLElement;

const machines = new Set<PairedMachine>();
const codeScreens = new WeakMap<PairedMachine, HTMLElement>();
const board = new RequestBoard(linkForm(showInvitation), forget, draw);
const welcome = screen("Answer your agents from anywhere", linkForm(showInvitation));
/** A question or a message that stands in place of everything else. */
let interruption: HTMLElement | undefined;

function draw(): void {
  for (const machine of machines) if (machine.isRemoved) dismiss(machine);
  const paired = [...machines].filter(({ pairing }) => !pairing.code);
  const unconfirmed = [...machines].find(({ pairing }) => pairing.code);
  const { open, reach } = board.draw(paired);
  const usual = paired.length > 0 ? board.element : welcome;
  const shown = interruption ?? (unconfirmed && codeScreens.get(unconfirmed)) ?? usual;
  if (main.firstElementChild !== shown) {
    setChildren(main, [shown]);
    shown.querySelector<HTMLElement>(":scope > h2")?.focus();
  }
  document.title = open > 0 ? `(${open}) Shiin` : "Shiin";
  setText(reachLabel, paired.length > 0 ? REACH_LABELS[reach] : "");
  reachLabel.dataset.reach = reach;
}

function follow(pairing: Pairing): void {
  const machine = new PairedMachine(pairing, { save: updatePairing, changed: draw });
  machines.add(machine);
  if (pairing.code)
    codeScreens.set(
      machine,
      codeScreen(pairing, () => forget(machine)),
    );
}

function forget(machine: PairedMachine): void {
  machine.close();
  machines.delete(machine);
  forgetPairing(machine.pairing).finally(draw);
}

function dismiss(machine: PairedMachine): void {
  const { machine: name, code } = machine.pairing;
  forget(machine);
  tell("Not paired", code ? `${name} did not accept this device.` : `This device was removed on ${name}.`);
}

function tell(title: string, text: string): void {
  interruption = screen(title, el("p", {}, text), button("OK", "plain", endInterruption));
}

function endInterruption(): void {
  interruption = undefined;
  draw();
}

function showInvitation(invitation: Invitation): void {
  interruption = invitationScreen(invitation, async (pairing) => {
    if (pairing) {
      await addPairing(pairing);
      for (const machine of machines) if (machine.pairing.code) forget(machine);
      follow(pairing);
    }
    endInterruption();
  });
  draw();
}

/** The link's secret is taken out of the address bar and the tab's history at once. */
function readLink(): void {
  if (location.hash.length <= 1) return;
  const invitation = invitationIn(location.hash);
  history.replaceState(null, "", location.pathname);
  if (invitation) showInvitation(invitation);
  else tell("That link is not whole", "Scan the code again, or copy all of the link.");
  draw();
}

async function start(): Promise<void> {
  // Another site could lay its own buttons over these.
  if (top !== self) throw new Error("It cannot be used inside another page.");
  if (!isSecureContext) throw new Error("It must be served over HTTPS, or the browser will not keep a key.");
  const pairings = await loadPairings();
  for (const pairing of pairings.sort((a, b) => a.machine.localeCompare(b.machine))) follow(pairing);
  const revive = () => {
    if (!document.hidden) for (const machine of machines) machine.revive();
  };
  addEventListener("hashchange", readLink);
  addEventListener("online", revive);
  document.addEventListener("visibilitychange", revive);
  setInterval(draw, 1000);
  readLink();
  draw();
  // Only opening with no network depends on it.
  navigator.serviceWorker?.register("worker.js").catch(() => {});
}

start().catch((error: Error) => main.replaceChildren(screen("This page cannot start", el("p", {}, error.message))));
