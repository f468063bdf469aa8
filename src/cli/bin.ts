#!/usr/bin/env node
import module from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';

// From Node 22 on, this saves compiling at each start. Its default folder is in /tmp, which the sandbox may write.
(module as { enableCompileCache?: (folder: string) => void }).enableCompileCache?.(
  join(homedir(), '.cache', 'intray-compiled'),
);
void import('./main.ts').then(({ main }) => main());
