import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import manifest from '../../../package.json' with { type: 'json' };
import type { Environment } from '../../sandbox/environment.ts';
import type { Journal } from './journal.ts';
import type { Shell } from './shell.ts';
import { addTools } from './tools.ts';

export interface ToolServer {
  /** For `--mcp-config`. */
  config: string;
  /** The server's token, which would show in `ps` if it were in the config. */
  env: Environment;
  close(): void;
}

/** Serves one turn's tools on loopback. They live in the agent, so a Claude Code that outlives it can do nothing. */
export async function serveTools(shell: Shell, journal: Journal): Promise<ToolServer> {
  const token = randomUUID();
  const handler = createMcpHandler(
    () => {
      const tools = new McpServer({ name: 'intray', version: manifest.version });
      addTools(tools, shell, journal);
      return tools;
    },
    // A stream begins at once, so no timeout for a first byte meets a long command.
    { responseMode: 'sse' },
  );
  const app = new Hono().use(bearerAuth({ token })).all('/', ({ req }) => handler.fetch(req.raw));
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void listener(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const intray = {
    type: 'http',
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    headers: { Authorization: 'Bearer ${INTRAY_TOOLS_TOKEN}' },
    alwaysLoad: true,
  };
  return {
    config: JSON.stringify({ mcpServers: { intray } }),
    env: { INTRAY_TOOLS_TOKEN: token },
    close: () => server.close().closeAllConnections(),
  };
}
