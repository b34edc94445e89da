// The one place that plugs in the language of a policy's documents.
export { HUSHSPEC as DOCUMENT_FORMAT } from "./hushspec/format.ts";
