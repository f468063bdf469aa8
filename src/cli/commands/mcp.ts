import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { findHome } from '../../client/home.ts';
import { createServer } from '../../mcp/server.ts';
import { limitMessages } from '../../mcp/size-limit.ts';
import { Fault } from '../../system/errors.ts';
import type { Common } from '../output.ts';

export function mcp(options: Common): void {
  // A hook has the id too, of the task that it is told about, and may well be a lead.
  if (process.env.INTRAY_TASK_ID && !process.env.INTRAY_EVENT) {
    throw new Fault(
      'inside_task',
      'intray mcp does not serve a task, which could then queue work with more access than it has',
    );
  }
  const home = findHome(options.home);
  const input = process.stdin.pipe(limitMessages((refusal) => process.stdout.write(refusal)));
  const transport = new StdioServerTransport(input, process.stdout, { maxBufferSize: Infinity });
  serveStdio(() => createServer(home), { transport });
}
