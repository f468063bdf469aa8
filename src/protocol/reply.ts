import * as z from 'zod';
import { Plan, Review } from './answers.ts';
import { FILE_HEADER, Options, word } from './options.ts';

export const Reply = z
  .strictObject({
    ...FILE_HEADER,
    reply_to: word.describe("The task's id"),
    request_id: word.optional().describe('The open request; needed for all but retry and cancel'),
    seen: word.optional().describe('From the review page: the state that the lead saw. Refused if that has changed'),
    action: z.enum(['approve', 'reject', 'answer', 'plan', 'review', 'retry', 'cancel']),
    text: z.string().optional().describe('The answer, or a note for the executor'),
    plan: Plan.optional(),
    review: Review.optional(),
    options: Options.omit({ base: true, workspace: true }).optional().describe('Task options to change'),
  })
  .superRefine((reply, context) => {
    const need = (field: 'request_id' | 'text' | 'plan' | 'review'): void => {
      if (!reply[field]) {
        context.addIssue({ code: 'custom', path: [field], message: `is required for "${reply.action}"` });
      }
    };
    if (reply.action !== 'retry' && reply.action !== 'cancel') need('request_id');
    if (reply.action === 'answer') need('text');
    if (reply.action === 'plan' || reply.action === 'review') need(reply.action);
  });
export type Reply = z.output<typeof Reply>;
