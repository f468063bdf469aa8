import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { createServer } from '../../mcp/server.ts';
import { findHome } from '../../queue/home.ts';
import type { Common } from '../output.ts';

export function mcp(options: Common): void {
  const home = findHome(options.home);
  serveStdio(() => createServer(home));
}
