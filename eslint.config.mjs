// scripts/install-node-tools installs these, so that the project has no node_modules of its own.
import { createRequire } from "node:module";

const require = createRequire(new URL(".cache/node/", import.meta.url));
const dashboard = ["src/doors/http/dashboard/*.js"];

export default [
  require("@eslint/js").configs.recommended,
  { ignores: dashboard, languageOptions: { globals: require("globals").node } },
  { files: dashboard, languageOptions: { globals: require("globals").browser } },
  ...require("typescript-eslint").configs.strictTypeChecked.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { files: ["**/*.ts"], languageOptions: { parserOptions: { projectService: true } } },
];
