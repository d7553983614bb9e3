import { Command } from 'commander';
import { contextOf, openApp } from '../../lib/cdktf/app';
import { withTools } from '../../lib/cdktf/tools';
import { driftExitCode, findDrift } from '../../lib/diff/drift';
import { driftLayout } from '../../lib/diff/drift-summary';
import { reasonNotToRun } from '../../lib/gitlab/deploy-gate';
import { inventoryPath } from '../../lib/inventory/load';
import { render } from '../../lib/report/format';
import { openInventory } from '../inventory';
import { printSkipped, runMeasured } from '../job';
import {
  examples,
  formatOption,
  instanceOption,
  type InstanceOptions,
  inventoryOption,
  type FormatOptions,
  type InventoryOptions,
} from '../options';
import { context, print } from '../terminal';

export const command = new Command('drift')
  .summary('Find what was changed by hand.')
  .description('Compare GitLab and Google with the inventory, and exit with 3 if they differ. It changes nothing.')
  .addOption(instanceOption())
  .addOption(inventoryOption())
  .addOption(formatOption())
  .addHelpText('after', examples('runway drift', 'runway drift --instance ops --format json'))
  .action(async (options: InventoryOptions & InstanceOptions & FormatOptions) => {
    const { fleet } = openInventory(options);
    const reason = reasonNotToRun(fleet.platform, context);
    if (reason) return printSkipped(reason, options.format);

    const app = await openApp(inventoryPath(options.inventory, context), context);
    await runMeasured('drift', async () => {
      const report = await withTools(app, context, (tools) =>
        findDrift(fleet, options, tools, contextOf(app, context)),
      );
      print(render(report, options.format, driftLayout));
      return driftExitCode(report);
    });
  });
