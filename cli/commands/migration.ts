import { Argument, Command } from 'commander';
import type { Fleet } from '../../lib/fleet/fleet';
import { findWorkload } from '../../lib/fleet/lookup';
import {
  MOVE_VARIABLE,
  moveOf,
  parseMove,
  projectLocations,
  STARTED_VARIABLE,
  STEPS,
  type MoveStep,
} from '../../lib/fleet/move';
import { gitlabClients, type Clients } from '../../lib/gitlab/client';
import { dryRun } from '../../lib/migration/dry-run';
import { finishMove, startMove } from '../../lib/migration/edit-inventory';
import { abortLayout, dryRunLayout, moveLayout } from '../../lib/migration/render-move';
import { runWithMetrics } from '../../lib/migration/run-with-metrics';
import { unlockLiveHome } from '../../lib/migration/unlock';
import { render } from '../../lib/report/format';
import { renderText } from '../../lib/report/text';
import { BlockedError } from '../../lib/support/errors';
import { openInventory } from '../inventory';
import { examples, formatOption, inventoryOption, type FormatOptions, type InventoryOptions } from '../options';
import { context, print } from '../terminal';

type ReportOptions = InventoryOptions & FormatOptions;

function clientsFor({ platform }: Fleet): Clients {
  return gitlabClients(platform.instances, context);
}

function subcommand(name: string, description: string, ...usage: string[]): Command {
  return new Command(name)
    .description(description)
    .argument('<workload>', "the workload's name")
    .addOption(inventoryOption())
    .addHelpText('after', examples(...usage.map((rest) => `runway migration ${name} example-service${rest}`)));
}

const start = subcommand('start', 'Declare a move in the inventory, or reverse the declared one.', ' --to ops')
  .requiredOption('--to <instance>', 'the new home')
  .action((name: string, options: InventoryOptions & { to: string }) => {
    print(startMove(openInventory(options), name, options.to).join('\n'));
  });

const run = subcommand('run', 'Run a declared move, or resume one that stopped.', ' --dry-run', ' --retire staging')
  .option('--dry-run', 'compare the states and say what would happen, without a lock or a write')
  .option(
    '--retire <state>',
    'back up and empty a conflicting copy of a state, on the project that is not the home (repeatable)',
    (state: string, earlier: string[] = []) => [...earlier, state],
  )
  .addOption(formatOption())
  .action(async (name: string, options: ReportOptions & { dryRun?: boolean; retire?: string[] }) => {
    const { fleet } = openInventory(options);
    const move = moveOf(fleet.platform, findWorkload(fleet, name), fleet.allow);
    if (options.dryRun) {
      const report = await dryRun(move, clientsFor(fleet), options.retire);
      print(render(report, options.format, dryRunLayout));
      if (report.refusal) throw new BlockedError(report.refusal);
    } else {
      const report = await runWithMetrics(move, context, { retire: options.retire });
      if (report) print(render(report, options.format, moveLayout));
    }
  });

const abort = subcommand(
  'abort',
  "Release a stopped move's locks on the live home. It works without migrating_from.",
  '',
)
  .addOption(formatOption())
  .action(async (name: string, options: ReportOptions) => {
    const { fleet } = openInventory(options);
    const locations = projectLocations(fleet.platform, findWorkload(fleet, name));
    print(render(await unlockLiveHome(name, locations, clientsFor(fleet)), options.format, abortLayout));
  });

const finish = subcommand('finish', 'Remove migrating_from from the inventory, once the move is complete.', '').action(
  async (name: string, options: InventoryOptions) => {
    const inventory = openInventory(options);
    print((await finishMove(inventory, name, clientsFor(inventory.fleet))).join('\n'));
  },
);

const step = new Command('step')
  .description(`Run one step of the move in ${MOVE_VARIABLE}. This is what a migration stack calls.`)
  .addArgument(new Argument('<step>').choices(STEPS))
  .addHelpText('after', examples('runway migration step freeze'))
  .action(async (name: MoveStep) => {
    const startedAt = Date.parse(context.env[STARTED_VARIABLE] ?? '') || undefined;
    const report = await runWithMetrics(parseMove(context.env[MOVE_VARIABLE]), context, { steps: [name], startedAt });
    if (report) print(renderText(moveLayout(report)));
  });

export const command = new Command('migration')
  .description('Move a workload, with its Terraform states, to another instance.')
  .addCommand(start)
  .addCommand(run)
  .addCommand(abort)
  .addCommand(finish)
  .addCommand(step, { hidden: true })
  .addHelpText(
    'after',
    examples(
      'runway migration start example-service --to ops',
      'runway deploy',
      'runway migration finish example-service',
    ),
  );
