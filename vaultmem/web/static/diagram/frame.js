// Turns Mermaid's text into SVG, in a sandboxed frame. The page shows the result as an image, in which nothing runs.
let drawn = 0;

async function draw({ source, isDark }) {
  mermaid.initialize({ startOnLoad: false, securityLevel: "strict", theme: isDark ? "dark" : "default" });
  const { svg } = await mermaid.render(`diagram${drawn++}`, source);
  const element = new DOMParser().parseFromString(svg, "text/html").querySelector("svg");
  const [, , width, height] = (element.getAttribute("viewBox") ?? "").split(/[ ,]+/);
  if (height) for (const entry of Object.entries({ width, height })) element.setAttribute(...entry);
  return { svg: new XMLSerializer().serializeToString(element) };
}

addEventListener("message", async ({ source, data, ports: [port] }) => {
  if (source === parent) port.postMessage(await draw(data).catch((error) => ({ problem: String(error.message) })));
});
