import type { MoveSpec } from '../fleet/move';
import { gitlabClients } from '../gitlab/client';
import { recordRun, type RunResult } from '../metrics/record';
import type { Context } from '../support/context';
import { BlockedError } from '../support/errors';
import { runMoveSteps, type MoveReport, type MoveStepOptions } from './run';

/**
 * Runs steps of a move against the real instances. However many processes share a move, it is counted once: by the
 * one that fails, or the one that cuts over. A rerun that finds nothing to move is not counted.
 */
export async function runWithMetrics(
  move: MoveSpec,
  context: Context,
  { startedAt = Date.now(), ...options }: Pick<MoveStepOptions, 'steps' | 'retire'> & { readonly startedAt?: number },
): Promise<MoveReport | undefined> {
  const record = (result: RunResult): Promise<void> =>
    recordRun(context, {
      operation: 'migration',
      workload: move.workload,
      result,
      seconds: (Date.now() - startedAt) / 1000,
    });
  const clients = gitlabClients([move.from, move.to, ...move.others], context);
  try {
    const report = await runMoveSteps(move, { ...options, clients, context });
    if (report?.moved) await record('success');
    return report;
  } catch (error) {
    await record(error instanceof BlockedError ? 'blocked' : 'failure');
    throw error;
  }
}
