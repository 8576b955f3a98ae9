// The overview of a server that has no queues: the way to a first job.
import { openAddDialog } from "./add.js";
import { show } from "./bytes.js";
import { h } from "./dom.js";
import { empty, limitWords } from "./parts.js";
import { mayAdd } from "./user.js";

/** @param {string} word */
const forShell = (word) => (/^[\w.@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {import("./route.js").Context} context */
function firstCommands({ server, user }) {
  const login = [show(user.name) !== "default" && `--user ${forShell(show(user.name))}`, "--askpass"];
  const hasPort = server.tcp_port !== "0";
  const client = ["redis-cli", hasPort ? `-p ${server.tcp_port}` : "OPTIONS", ...(user["needs-login"] ? login : [])].filter(Boolean).join(" ");
  return [
    h("p", {}, "On the server's machine, the first command adds a job, and the second waits for it and finishes it."),
    h("pre", {}, `${client} ENQUEUE mail "hello" DELAY 10s\n${client} BTAKE mail NOACK`),
    !hasPort && h("p", {}, "The server has no plain port. For OPTIONS, put ", h("code", {}, "--tls -p PORT --cacert FILE"), " or ", h("code", {}, "-s SOCKET"), "."),
    h("p", {}, "A real worker leaves out NOACK, and sends ACK when its work is done."),
  ];
}

/** @param {import("./route.js").Context} context */
export const welcome = (context) =>
  h("section.card", {},
    empty("No queues yet",
      h("p", {}, "A queue appears with its first job or worker. ", limitWords()),
      mayAdd() && !limitWords() && firstCommands(context),
      mayAdd() && h("button.primary", { type: "button", onclick: () => openAddDialog(null) }, "Add the first job")));
