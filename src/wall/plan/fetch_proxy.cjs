// Sends `fetch` through the sandbox's proxy on a Node that doesn't know NODE_USE_ENV_PROXY.
"use strict";

const proxy = process.env.https_proxy;
const plainFetch = globalThis.fetch;
const DISPATCHER = Symbol.for("undici.globalDispatcher.1");

/**
 * @param {{hostname: string, protocol: string, port: string, servername?: string}} target
 * @param {(error: Error | null, socket?: import("node:net").Socket) => void} done
 */
function connect({ hostname, protocol, port, servername }, done) {
  const net = require("node:net");
  const host = hostname.replace(/^\[|\]$/g, "");
  const number = Number(port) || (protocol === "https:" ? 443 : 80);
  /** @param {import("node:net").Socket} socket @param {string} event */
  const report = (socket, event) => socket.once("error", done).once(event, () => done(null, socket.off("error", done)));
  /** @param {import("node:net").Socket} socket */
  const secure = (socket) => {
    const name = servername || (net.isIP(host) ? undefined : host);
    report(require("node:tls").connect({ socket, host, servername: name }), "secureConnect");
  };
  if (["localhost", "127.0.0.1", "0.0.0.0", "::1"].includes(host)) {
    const socket = net.connect(number, host);
    if (protocol === "https:") secure(socket);
    else report(socket, "connect");
    return;
  }
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${number}`;
  require("node:http")
    .request(String(proxy), { method: "CONNECT", path, agent: false, headers: { host: path } })
    .once("error", done)
    .once("connect", (reply, socket) => {
      if (reply.statusCode !== 200) {
        socket.destroy();
        done(new Error(`${reply.statusCode} ${reply.statusMessage}`));
      } else if (protocol === "https:") secure(socket);
      else done(null, socket);
    })
    .end();
}

if (proxy && plainFetch && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  let isReady = false;
  // Loading fetch's library takes longer than starting Node, so it waits for the first call.
  globalThis.fetch = function fetch(input, options) {
    if (!isReady) {
      isReady = true;
      new Headers();
      const dispatcher = Reflect.get(globalThis, DISPATCHER);
      if (dispatcher?.constructor.name === "Agent") {
        Reflect.set(globalThis, DISPATCHER, new dispatcher.constructor({ connect }));
      }
    }
    return plainFetch(input, options);
  };
}
