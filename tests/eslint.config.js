import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", ".tools/", ".aws-sam/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
