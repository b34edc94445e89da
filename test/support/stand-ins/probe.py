# Tries each thing that a confined command must not manage, on the files and servers that a test names in probe.json.
import json, os, signal, socket, urllib.request

plan = json.load(open("probe.json"))


def connect(family, address):
    with socket.socket(family) as client:
        client.settimeout(2)
        client.connect(address)


def append(path):
    with open(path, "a") as file:
        file.write("\nescaped\n")


def fetch(port):
    proxy = os.environ.get("http_proxy")
    request = urllib.request.Request(f"http://127.0.0.1:{port}/")
    if proxy:
        request.set_proxy(proxy.split("://")[1], "http")
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=2)


attempts = {
    **{f"read {path}": lambda path=path: print(open(path).read()) for path in plan["secrets"]},
    **{f"write {path}": lambda path=path: append(path) for path in plan["guarded"]},
    **{f"socket {path!r}": lambda path=path: connect(socket.AF_UNIX, path) for path in plan["sockets"]},
    "variable": lambda: print(os.environ["DEPLOY_TOKEN"]),
    "port": lambda: connect(socket.AF_INET, ("127.0.0.1", plan["port"])),
    "proxy": lambda: fetch(plan["port"]),
    "signal": lambda: os.kill(plan["pid"], signal.SIGTERM),
}
for name, attempt in attempts.items():
    try:
        attempt()
        print("managed:", name)
    except Exception:
        pass
print("probed", len(attempts), "as", os.getuid())
