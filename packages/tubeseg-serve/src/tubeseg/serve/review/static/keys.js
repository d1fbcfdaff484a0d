// Keyboard shortcuts, and their list in the help.

import { byId, html } from "./dom.js";

const SHOWN_AS = { ArrowDown: "↓", ArrowUp: "↑", Escape: "Esc" };

/** Each shortcut is [keys, what it does, function]. A key is written like "j", "Enter" or "Ctrl+Shift+z". */
export function addShortcuts(shortcuts) {
  for (const [keys, description] of shortcuts) {
    const names = keys.map((key) => SHOWN_AS[key] ?? key.replace(/\b[a-z]$/, (letter) => letter.toUpperCase()));
    byId("shortcuts").append(html("dt", {}, names.join(", ")), html("dd", {}, description));
  }

  document.addEventListener("keydown", (event) => {
    if (belongsToControl(event)) return;
    const shortcut = shortcuts.find(([keys]) => keys.includes(keyName(event)));
    if (!shortcut) return;
    event.preventDefault();
    shortcut[2](event);
  });
}

function belongsToControl({ target, key, altKey }) {
  const isTyping = target.matches("input:not([type=range]), select");
  const isPressing = key === "Enter" && target.matches("button, a") && byId("hint").hidden;
  return isTyping || isPressing || altKey || byId("help-dialog").open;
}

function keyName({ key, ctrlKey, metaKey, shiftKey }) {
  const name = key.length === 1 ? key.toLowerCase() : key;
  if (!ctrlKey && !metaKey) return name;
  return shiftKey ? `Ctrl+Shift+${name}` : `Ctrl+${name}`;
}
