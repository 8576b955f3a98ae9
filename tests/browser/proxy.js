// A reverse proxy that serves a port on loopback under a path prefix, and gives it its own Host as nginx would.
import { once } from "node:events";
import { createServer, request } from "node:http";

const PREFIX = "/ops/delayq/";

/** Gives its address. It answers 404 outside the prefix, and 502 while nothing listens behind it. */
export async function startProxy(port) {
  const proxy = createServer((asked, answer) => {
    if (!asked.url.startsWith(PREFIX)) return answer.writeHead(404).end();
    const headers = { ...asked.headers, host: `127.0.0.1:${port}` };
    const passed = request({ host: "127.0.0.1", port, method: asked.method, path: asked.url.slice(PREFIX.length - 1), headers, agent: false });
    passed.on("response", (reply) => reply.pipe(answer.writeHead(reply.statusCode, reply.headers)));
    passed.on("error", () => (answer.headersSent ? answer.destroy() : answer.writeHead(502).end()));
    asked.pipe(passed);
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${proxy.address().port}${PREFIX}`;
}
