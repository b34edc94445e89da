// Building the page. A string always becomes a text node: nothing here or elsewhere parses markup.

export type Child = Node | string | false | undefined;
type Attributes = Record<string, string | boolean | undefined>;

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

export function button(label: string, kind: string, onTap: () => unknown): HTMLButtonElement {
  const element = el("button", { type: "button", class: kind }, label);
  element.addEventListener("click", onTap);
  return element;
}

/** These two change nothing that is already so, which keeps the focus and a screen reader's place. */
export function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = text === "";
}

export function setChildren(parent: Element, children: Element[]): void {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  for (const [index, child] of children.entries()) {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  }
}

/** For a screen reader. */
export function announce(text: string): void {
  document.querySelector("#news")?.replaceChildren(text);
}

interface Sheet {
  title: string;
  body: Child[];
  action: string;
  kind: "primary" | "danger";
  onAction(): unknown;
}

/** A question that slides over the page. Gives the dialog, which is already open. */
export function openSheet({ title, body, action, kind, onAction }: Sheet): HTMLDialogElement {
  const heading = el("h2", { id: "sheet-title", tabindex: "-1", autofocus: true }, title);
  const dialog = el("dialog", { "aria-labelledby": "sheet-title" });
  const act = () => {
    dialog.close();
    onAction();
  };
  const confirm = button(action, kind, act);
  // It can appear under a finger that is tapping twice.
  confirm.disabled = true;
  setTimeout(() => confirm.removeAttribute("disabled"), 400);
  const cancel = button("Cancel", "plain", () => dialog.close());
  dialog.append(el("div", {}, heading, ...body, el("div", { class: "actions" }, cancel, confirm)));
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
