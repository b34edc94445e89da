import { printable } from "../../base/text.ts";

const MAX_TEXT = 400;

/** HTML that `html` made. Anything else that goes into a page is text. */
export class Markup {
  constructor(readonly source: string) {}
}

type Content = Markup | string | number | false | undefined | Content[];

/** Escapes every value, for an element's content or a quoted attribute. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.reduce((source, part, index) => source + sourceOf(values[index - 1]) + part));
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join("");
  if (content === false || content === undefined) return "";
  return printable(String(content), MAX_TEXT).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}
