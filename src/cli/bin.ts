#!/usr/bin/env node
import { enableCompileCache } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';

// This saves compiling at each start. Its default folder is in /tmp, which the sandbox may write.
enableCompileCache(join(homedir(), '.cache', 'intray-compiled'));
void import('./main.ts').then(({ main }) => main());
