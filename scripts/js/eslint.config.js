import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["tests/**", "scripts/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**", "scripts/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
