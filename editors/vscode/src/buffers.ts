// Answers the agent's `fs/*` requests from the editor's unsaved buffers.

import type { ReadTextFileRequest, WriteTextFileRequest } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import { messageOf } from "../../ui/src/state/rpc";
import type { Message } from "./agent";

const NOT_FOUND = -32002;
const FAILED = -32603;

export async function answerFromBuffers({ id, method, params }: Message): Promise<object> {
  const respond = (outcome: object) => ({ jsonrpc: "2.0", id, ...outcome });
  try {
    if (method === "fs/write_text_file") {
      await write(params as WriteTextFileRequest);
      return respond({ result: {} });
    }
    const content = unsavedText(params as ReadTextFileRequest);
    if (content !== undefined) return respond({ result: { content } });
    // coddy then reads the disk, which a clean buffer can lag behind.
    return respond({ error: { code: NOT_FOUND, message: "the file has no unsaved changes" } });
  } catch (error) {
    return respond({ error: { code: FAILED, message: messageOf(error) } });
  }
}

function unsavedText({ path }: ReadTextFileRequest): string | undefined {
  const uri = vscode.Uri.file(path).toString();
  return vscode.workspace.textDocuments
    .find((it) => it.isDirty && it.uri.toString() === uri)
    ?.getText();
}

/** An edit that the user can undo. It is saved, since the agent's next command reads the disk. */
async function write({ path, content }: WriteTextFileRequest): Promise<void> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.file(path));
  const edit = new vscode.WorkspaceEdit();
  // The editor keeps a file's byte order mark apart from its text.
  edit.replace(
    document.uri,
    new vscode.Range(0, 0, document.lineCount, 0),
    content.replace(/^\uFEFF/, ""),
  );
  if (!(await vscode.workspace.applyEdit(edit))) throw new Error("the buffer changed meanwhile");
  if (!(await document.save()) && document.isDirty) {
    throw new Error("the edit is in the buffer, but is not saved; ask the user to save it");
  }
}
