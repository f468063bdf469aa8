import { createServer } from 'node:https';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { onTestFinished } from 'vitest';
import { startScriptedModel } from './scripted-model.mjs';

const token = (claims) =>
  [{ alg: 'none' }, claims, 'none'].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');

/**
 * Logs the world's Codex in to a scripted ChatGPT on loopback, with dummy tokens. Its config leaves every tool at
 * Codex's default, as a user's does. Returns the paths of the requests that were not for the model.
 */
export async function logInToChatGpt(world, config = '') {
  const ca = await generate([{ name: 'commonName', value: 'Test CA' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'basicConstraints', cA: true }],
  });
  const own = await generate([{ name: 'commonName', value: 'localhost' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca: { key: ca.private, cert: ca.cert },
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  });
  const asked = [];
  const server = await startScriptedModel((request) => (world.requests.push(request), world.model(request)), {
    serve: (listener) => createServer({ key: own.private, cert: own.cert }, listener),
    other({ url, headers }) {
      asked.push(url);
      if (headers.upgrade) return { status: 426 };
      if (url === '/oauth/token') {
        return { status: 200, body: { access_token: token({ ...claims, jti: asked.length }) } };
      }
      const account = { id: 'account', workspace_backend_origin: origin, account_routing_override: 'NO_CONSTRAINT' };
      return url.includes('/accounts/check') ? { status: 200, body: { accounts: [account] } } : undefined;
    },
  });
  onTestFinished(server.close);
  const origin = `https://127.0.0.1:${server.port}`;
  const claims = {
    exp: 4_000_000_000,
    email: 'test@example.com',
    'https://api.openai.com/auth': { chatgpt_plan_type: 'pro', chatgpt_account_id: 'account', chatgpt_user_id: 'user' },
  };
  world.write(join(world.codexHome, 'auth.json'), {
    auth_mode: 'chatgpt',
    tokens: { id_token: token(claims), access_token: token(claims), refresh_token: 'dummy', account_id: 'account' },
    last_refresh: new Date().toISOString(),
  });
  world.write(
    join(world.codexHome, 'config.toml'),
    `openai_base_url = "${origin}/backend-api/codex"
chatgpt_base_url = "${origin}/backend-api"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
otel = { exporter = "none", metrics_exporter = "none" }
${config}`,
  );
  world.env.CODEX_CA_CERTIFICATE = world.write('ca.pem', ca.cert);
  world.env.CODEX_REFRESH_TOKEN_URL_OVERRIDE = `${origin}/oauth/token`;
  return { asked, close: server.close };
}
