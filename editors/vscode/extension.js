// Starts `fuzzylang lsp` for .fz files.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = async () => {
  const command = vscode.workspace.getConfiguration("fuzzylang").get("path");
  client = new LanguageClient(
    "fuzzylang",
    { command, args: ["lsp"] },
    { documentSelector: [{ language: "fuzzylang" }] },
  );
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      `"${command} lsp" did not start. Install fuzzylang with its lsp extra, or set fuzzylang.path.`,
    );
  }
};

exports.deactivate = () => (client?.isRunning() ? client.stop() : undefined);
