import { Command } from 'commander';
import { contextOf, openApp } from '../../lib/cdktf/app';
import { withTools } from '../../lib/cdktf/tools';
import { deploy } from '../../lib/deploy/deploy';
import { DeployLog } from '../../lib/deploy/progress';
import { deployExitCode } from '../../lib/deploy/report';
import { deployLayout } from '../../lib/deploy/summary';
import { reasonNotToDeploy } from '../../lib/gitlab/deploy-gate';
import { inventoryPath, positionOfWorkload } from '../../lib/inventory/load';
import { positionOfSetting } from '../../lib/inventory/positions';
import { render } from '../../lib/report/format';
import { openInventory } from '../inventory';
import { printSkipped, runMeasured } from '../job';
import {
  examples,
  formatOption,
  instanceOption,
  inventoryOption,
  type InstanceOptions,
  type FormatOptions,
  type InventoryOptions,
} from '../options';
import { context, print } from '../terminal';

interface Options extends InventoryOptions, InstanceOptions, FormatOptions {
  readonly changed?: boolean;
}

export const command = new Command('deploy')
  .summary('Make GitLab and Google match the inventory.')
  .description(
    'Repeat the guards against what was last deployed, deploy the stacks one by one, run the declared moves, ' +
      'and deliver lifecycle events. It asks no question, and is safe to run again.',
  )
  .option('--changed', 'apply only the workloads that differ from what was last deployed, and leave drift alone')
  .addOption(instanceOption())
  .addOption(inventoryOption())
  .addOption(formatOption())
  .addHelpText(
    'after',
    examples(
      'runway deploy',
      'runway deploy --changed',
      'runway deploy --changed --instance ops',
      'runway sandbox -- runway deploy',
    ),
  )
  .action(async ({ changed, instance, ...options }: Options, self: Command) => {
    const inventory = openInventory(options);
    const { fleet } = inventory;
    const reason = await reasonNotToDeploy(fleet.platform, context);
    if (reason) return printSkipped(reason, options.format);

    const app = await openApp(inventoryPath(options.inventory, context), context);
    const withInventory = contextOf(app, context);
    const log = new DeployLog(context);
    await runMeasured('deploy', async () => {
      const duringOutage = self.getOptionValueSource('instance') === 'env';
      const result = await deploy(
        fleet,
        { changed, instance, duringOutage },
        (work) => withTools(app, context, work, (stack) => log.listenTo(stack)),
        withInventory,
      );
      const failures = result.failures.map((failure) => ({
        ...failure,
        position:
          (failure.setting && positionOfSetting(inventory, failure.workload, failure.setting)) ??
          positionOfWorkload(inventory, failure.workload),
      }));
      const report = { ...result, failures, log: log.isWritten ? log.file : undefined };
      print(render(report, options.format, deployLayout));
      return deployExitCode(report);
    });
  });
