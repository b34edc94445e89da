/** Whether Shiin may send to this URL: HTTPS, or HTTP that stays on this machine, with no login in it. */
export function isSecureUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, username, password } = new URL(text);
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
  return !username && !password && (protocol === "https:" || (protocol === "http:" && isLoopback));
}
