// The Copy button of the methods. A page from a file may have no access to the clipboard's API.
"use strict";

document.getElementById("copy").onclick = ({ target }) => {
  getSelection().selectAllChildren(document.getElementById("methods-text"));
  target.textContent = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl+C";
};
