import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { ignores: ["server/**"], languageOptions: { globals: globals.node } },
  { files: ["server/**", "tests/browser/**"], languageOptions: { globals: globals.browser } },
];
