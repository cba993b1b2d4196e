// The conformance suite and the everything server expect what Node has from 20 on, and Debian 12 has 18.
globalThis.File ??= require("node:buffer").File;
globalThis.crypto ??= require("node:crypto").webcrypto;
