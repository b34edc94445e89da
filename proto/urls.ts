/** Whether Shiin may send to this URL: HTTPS, or HTTP that stays on this machine, with no login in it. */
export function isSecureUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, username, password } = new URL(text);
  return !username && !password && (protocol === "https:" || (protocol === "http:" && isLoopbackHost(hostname)));
}

/** Takes a URL's `hostname`. */
export function isLoopbackHost(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/.test(hostname);
}
