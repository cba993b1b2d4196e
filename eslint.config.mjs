// scripts/install-node-tools installs these, so that the project has no node_modules of its own.
import { createRequire } from "node:module";

const require = createRequire(new URL(".cache/node/", import.meta.url));

export default [
  require("@eslint/js").configs.recommended,
  { languageOptions: { globals: require("globals").node } },
  ...require("typescript-eslint").configs.strictTypeChecked.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { files: ["**/*.ts"], languageOptions: { parserOptions: { projectService: true } } },
];
