import type { BackendConfig } from '../protocol/config.ts';
import type { CodexSandbox } from '../sandbox/codex/sandbox.ts';
import type { Backend } from './backend.ts';
import { codexBackend } from './codex/codex.ts';
import { commandBackend } from './command/command.ts';

export async function openBackend(config: BackendConfig, sandbox: CodexSandbox): Promise<Backend> {
  switch (config.type) {
    case 'codex':
      return codexBackend(config, sandbox);
    case 'claude':
      // It brings an MCP server, which most agents never need.
      return (await import('./claude/claude.ts')).claudeBackend(config, sandbox);
    case 'command':
      return commandBackend(config);
    case 'openai':
      // Its SDK is large, and most agents never use it.
      return (await import('./openai/openai.ts')).openAiBackend(config);
  }
}
