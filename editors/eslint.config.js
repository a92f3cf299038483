import js from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["**/dist", "zed", "ui/src/api.ts"] },
  js.configs.recommended,
  typescript.configs.strict,
);
