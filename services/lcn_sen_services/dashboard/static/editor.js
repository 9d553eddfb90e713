// The playground's task file: its editor, and its place in the address.

import { byId } from "./dom.js";

const [editor, numbers] = [byId("task-file"), byId("line-numbers")];

// After the "#", which no server sees, a file of any size fits, and it outlasts its conversation.
const sharedFile = () => new URLSearchParams(location.hash.slice(1)).get("file");

export const taskFile = () => editor.value;

export function shareFile(file) {
  if (file === undefined && sharedFile() === null) return;
  const fragment = file === undefined ? "" : `#${new URLSearchParams({ file })}`;
  history.replaceState(null, "", location.pathname + location.search + fragment);
  keepDraft();
}

// Edits outlast a reload, but never hide the file of another address.
function keepDraft() {
  sessionStorage.setItem("task draft", JSON.stringify({ text: editor.value, basis: sharedFile() }));
}

function numberLines() {
  numbers.textContent = editor.value.split("\n").map((_, index) => index + 1).join("\n");
  numbers.scrollTop = editor.scrollTop;
}

const draft = JSON.parse(sessionStorage.getItem("task draft"));
editor.value = draft && [null, draft.basis].includes(sharedFile()) ? draft.text : (sharedFile() ?? editor.value);
editor.oninput = () => {
  keepDraft();
  numberLines();
};
editor.onscroll = () => (numbers.scrollTop = editor.scrollTop);
numberLines();
