/** Lets long work say how far it is. The text is made only if it will be shown. */
export type ShowStatus = (status: () => string) => void;
