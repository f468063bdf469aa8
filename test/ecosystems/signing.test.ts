import fs from 'node:fs';
import { expect } from 'vitest';
import { isRunning, simple, test } from '../support/world.ts';

async function signingRepo(quick, config: Record<string, string>): Promise<string> {
  const repo = quick.repo();
  await quick.run('t', simple(repo));
  for (const entry of Object.entries({ 'commit.gpgsign': 'true', ...config })) quick.git(repo, 'config', ...entry);
  return repo;
}

const land = async (quick) => (await quick.json(['land', 't'])).landings[0].tasks[0];

test('an SSH key that needs a passphrase holds the landing, and one that does not signs it', async ({ quick }) => {
  const repo = await signingRepo(quick, {
    'gpg.format': 'ssh',
    'user.signingKey': '../key',
    'gpg.ssh.allowedSignersFile': quick.path('signers'),
  });
  await quick.spawn(['ssh-keygen', '-q', '-t', 'ed25519', '-N', 'dummy phrase', '-f', 'key']).done;
  quick.write('signers', `test@example.com ${fs.readFileSync(quick.path('key.pub'), 'utf8')}`);
  expect(await land(quick)).toMatchObject({ result: 'held', detail: expect.stringContaining('passphrase') });
  await quick.spawn(['ssh-keygen', '-p', '-P', 'dummy phrase', '-N', '', '-f', 'key']).done;
  expect([(await land(quick)).result, quick.git(repo, 'log', '-1', '--format=%G?')]).toEqual(['landed', 'G']);
});

test('a signer that hangs is ended, and holds the landing', async ({ quick }) => {
  const signer = quick.write('signer', `#!/bin/sh\necho $$ > '${quick.path('pid')}'\nexec sleep 600\n`);
  await signingRepo(quick, { 'gpg.program': signer });
  expect(await land(quick)).toMatchObject({ result: 'held', detail: expect.stringContaining('gave no answer') });
  expect(isRunning(Number(fs.readFileSync(quick.path('pid'), 'utf8')))).toBe(false);
});
