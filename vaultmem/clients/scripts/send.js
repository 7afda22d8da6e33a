import { execFile } from "node:child_process";

// Passes one event to `vaultmem hook`. A failure gives no answer, and never stops the session.
const send = (fields) =>
  new Promise((resolve) => {
    const child = execFile(COMMAND[0], COMMAND.slice(1), { timeout: 10000 }, (_, output) => {
      try {
        resolve(JSON.parse(output) ?? {});
      } catch {
        resolve({});
      }
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(fields));
  });

const textOf = (parts) => parts.filter((part) => part.type === "text").map((part) => part.text).join("\n");
