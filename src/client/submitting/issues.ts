import { type Address, parseAddress, readRemote } from '../../delivery/forges/address.ts';
import { ForgeError, type Issue } from '../../delivery/forges/forge.ts';
import { openForge } from '../../delivery/forges/index.ts';
import type { Config } from '../../protocol/config.ts';
import { foldKey, isObject } from '../../protocol/reading/lenient.ts';
import { deliveryOf } from '../../protocol/settings.ts';
import { loadConfig } from '../../store/config.ts';
import type { Home } from '../../store/home.ts';
import { findFolder } from '../../store/intake/locate.ts';
import { findTask } from '../../store/tasks/records.ts';
import { Fault } from '../../system/errors.ts';
import { digest, paragraphs } from '../../system/text.ts';
import { type Acceptance, submitTasks } from './submit.ts';

/** One issue by its address, or the open ones with a label. */
export type Wanted = { url: string } | { label: string };

/** Gives each issue a task with these `fields`, unless it has one. The id comes from the issue, and no edit changes it. */
export async function submitIssues(home: Home, wanted: Wanted, fields: Record<string, unknown>): Promise<Acceptance[]> {
  const fixed = Object.keys(fields).find((key) => ['taskid', 'prompt', 'objective'].includes(foldKey(key)));
  if (fixed) throw new Fault('usage', `${fixed} cannot be set: a task takes its id and its prompt from the issue`);
  const { metadata = {} } = fields;
  if (!isObject(metadata)) throw new Fault('usage', "metadata must be an object, to hold the issue's address");
  const repoKey = Object.keys(fields).findLast((key) => foldKey(key) === 'repo') ?? 'repo';
  const { [repoKey]: given, ...options } = fields;
  const repo = findFolder(typeof given === 'string' ? given : '.', process.cwd());
  const issues = await readIssues(repo, loadConfig(home), wanted).catch((error: unknown) => {
    throw error instanceof ForgeError ? new Fault('forge_failed', error.message, undefined, { cause: error }) : error;
  });

  const accepted: Acceptance[] = [];
  for (const { id, number, url, title, body } of issues) {
    const task_id = `issue-${number}-${digest([new URL(url).host, id], 6)}`;
    const folder = findTask(home, task_id);
    const prompt = paragraphs(title, body.replaceAll('\r\n', '\n').trim());
    const task = { ...options, task_id, repo, prompt, metadata: { ...metadata, issue: url } };
    accepted.push(...(folder ? [{ task_id, folder, repeated: true }] : await submitTasks(home, task_id, task)));
  }
  return accepted;
}

async function readIssues(repo: string, config: Config, wanted: Wanted): Promise<Issue[]> {
  const { signal } = new AbortController();
  if ('label' in wanted) return (await openForge(repo, config, signal)).listIssues(wanted.label);

  const { remote: remoteName, forge } = deliveryOf(repo, config);
  const remote = await readRemote(repo, remoteName, signal);
  const given = parseIssue(wanted.url);
  const mismatch = new Fault(
    'usage',
    `That is not an issue of ${remote.site}/${remote.owner}/${remote.name}, the remote "${remoteName}" of ${repo}`,
    "Name the issue's repository with --repo.",
  );
  // An ssh host may be an alias, so where the config names the API, only the forge can say what its site is.
  if (!given || pathOf(given) !== pathOf(remote) || (given.host !== remote.host && !forge.api_url)) throw mismatch;
  const issue = await (await openForge(repo, config, signal)).readIssue(given.number);
  if (![remote, parseIssue(issue.url)].some((known) => known && siteOf(known) === siteOf(given))) throw mismatch;
  if (issue.number !== given.number) throw new Fault('usage', `That issue has moved to ${issue.url}`);
  return [issue];
}

function parseIssue(url: string): (Address & { number: number }) | undefined {
  const [, repository = '', number] = /^([^?#]*)\/issues\/(\d+)\/?([?#].*)?$/.exec(url) ?? [];
  const address = parseAddress(repository);
  return address && { ...address, number: Number(number) };
}

function pathOf({ owner, name }: Address): string {
  return `${owner}/${name}`.toLowerCase();
}

function siteOf({ site }: Address): string {
  return site.replace(/^https?:\/\/(www\.)?/, '');
}
