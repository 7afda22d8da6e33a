const TOOLS = ["bash", "read", "edit", "write", "apply_patch"];

export const Vaultmem = async ({ directory }) => {
  const briefings = new Map();
  const tell = (name, session, fields) =>
    send({ hook_event_name: name, session_id: session, cwd: directory, ...fields });
  const briefing = (session) => {
    if (!briefings.has(session)) briefings.set(session, tell("SessionStart", session));
    return briefings.get(session);
  };

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const { context } = sessionID ? await briefing(sessionID) : {};
      if (context) system.push(context);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      await briefing(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const { context } = typed.length ? await tell("UserPromptSubmit", sessionID, { prompt: textOf(typed) }) : {};
      if (context) typed.at(-1).text += `\n\n${context}`;
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool === "read" || !(TOOLS.includes(tool) || tool.startsWith("vaultmem_"))) return;
      const { denial } = await tell("PreToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (denial) throw new Error(denial);
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!TOOLS.includes(tool)) return;
      const outcome = tool === "bash" ? { output: result.output, exit: result.metadata?.exit } : {};
      const { context } = await tell("PostToolUse", sessionID, { tool_name: tool, tool_input: args, ...outcome });
      if (context) result.output += `\n\n${context}`;
    },
    event: async ({ event: { type, properties } }) => {
      const session = properties?.sessionID;
      if (type === "session.compacted") briefings.set(session, tell("SessionStart", session, { source: "compact" }));
      if (type === "session.idle") await tell("Stop", session);
    },
  };
};
