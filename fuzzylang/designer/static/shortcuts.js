// The shortcuts of the whole page.
window.addEventListener(
  "keydown",
  (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
    const commands = { s: "save", z: event.shiftKey ? "redo" : "undo", y: "redo" };
    const command = commands[event.key.toLowerCase()];
    if (!command) return;
    const isInField = event.target.matches("input[type=text]");
    // In a field, undo belongs to the characters that are being typed.
    if (isInField && command !== "save") return;
    event.preventDefault();
    if (isInField) event.target.blur();
    emitEvent(command);
  },
  true,
);
