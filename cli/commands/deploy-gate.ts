import { Command } from 'commander';
import { reasonNotToDeploy } from '../../lib/gitlab/deploy-gate';
import { openInventory } from '../inventory';
import { examples, inventoryOption, type InventoryOptions } from '../options';
import { context, print } from '../terminal';

export const command = new Command('deploy-gate')
  .summary('Say why this pipeline should not run `cdktf deploy`.')
  .description(
    'Print a reason if this pipeline is not on platform.runs_on, or its commit is outdated. Print nothing if it may ' +
      'deploy, and fail if that cannot be told. `runway deploy` asks this by itself.',
  )
  .addOption(inventoryOption())
  .addHelpText('after', examples('runway deploy-gate'))
  .action(async (options: InventoryOptions) => {
    const reason = await reasonNotToDeploy(openInventory(options).fleet.platform, context);
    if (reason) print(reason);
  });
