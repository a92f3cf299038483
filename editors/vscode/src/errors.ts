// Tells the user when something that they asked for fails.

import * as vscode from "vscode";
import { messageOf } from "../../ui/src/state/rpc";
import { withoutLinks } from "./text";

export async function reporting(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
  }
}
