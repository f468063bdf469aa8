import { readWorkflow } from './github.ts';
import { readPipeline } from './gitlab.ts';
import type { Files, Job } from './job.ts';

/** The jobs of a GitHub workflow or a GitLab pipeline, or undefined if it or a file that it needs is not valid YAML. */
export async function readJobs(file: string, files: Files): Promise<Job[] | undefined> {
  try {
    return await (file.startsWith('.github/') ? readWorkflow(file, files) : readPipeline(file, files));
  } catch (error) {
    // An alias that names nothing is a ReferenceError, and one that holds itself a RangeError.
    if (error instanceof Error && /^(YAMLParse|Reference|Range)Error$/.test(error.name)) return undefined;
    throw error;
  }
}
