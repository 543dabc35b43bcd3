import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

const markup = "Users' text must stay text.";

export default defineConfig(
  { ignores: ["dist", "**/*.generated.ts"] },
  js.configs.recommended,
  typescript.configs.strict,
  { files: ["src/**"], ...hooks.configs.flat.recommended },
  {
    rules: {
      eqeqeq: ["error", "smart"],
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: markup },
        {
          selector: "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
          message: markup,
        },
      ],
    },
  },
);
