#!/usr/bin/env node
import { CommanderError } from 'commander';
import { colors } from '../lib/report/text';
import { ExitCode, RunwayError } from '../lib/support/errors';
import { buildProgram } from './program';

function exitCodeFor(error: unknown): ExitCode {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? ExitCode.done : ExitCode.usage;
  if (!(error instanceof RunwayError)) throw error;
  process.stderr.write(`${colors.red('error:')} ${error.message}\n`);
  return error.exitCode;
}

// A reader such as `head` may stop reading early, and a terminal may be closed.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

buildProgram(process.argv[2])
  .parseAsync()
  .catch((error: unknown) => {
    process.exitCode = exitCodeFor(error);
  });
