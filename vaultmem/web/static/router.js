// The URL holds all the state of a view. `open` names the page in the side panel.
import { withQuery } from "./api.js";
import { appearance } from "./store.js";

export const NO_PANEL = { open: null, open_tab: null, open_offset: null };

export const pageUrl = (path) => `/page/${path.split("/").map(encodeURIComponent).join("/")}`;
export const editUrl = (path) => `${pageUrl(path)}?tab=edit`;
export const params = () => Object.fromEntries(new URLSearchParams(location.search));
export const here = (change) => withQuery(location.pathname, { ...params(), ...change });

export function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// Going where one is already loads the view again.
export function go(url, { replace } = {}) {
  const isSame = new URL(url, location).href === location.href;
  history[replace || isSame ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new CustomEvent("went", { detail: { again: isSame && !location.hash } }));
}

// For a view that has already drawn the change itself.
export function note(change) {
  history.replaceState(history.state, "", here(change));
  dispatchEvent(new Event("noted"));
}

export function openPage(path, hash = "") {
  const inPanel = appearance.pages === "panel" && !location.pathname.startsWith("/page/");
  go((inPanel ? here({ ...NO_PANEL, open: path }) : pageUrl(path)) + hash);
}

export function followLink(event) {
  const link = event.target.closest("a[href]");
  const isPlain = !(event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
  if (!link || !isPlain || link.origin !== location.origin || link.pathname.startsWith("/api/")) return;
  event.preventDefault();
  if (link.pathname.startsWith("/page/") && !link.search && !("full" in link.dataset)) {
    openPage(decoded(link.pathname.slice("/page/".length)), link.hash);
  } else {
    go(link.pathname + link.search + link.hash);
  }
}
