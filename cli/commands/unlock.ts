import { Command } from 'commander';
import { unlockStack } from '../../lib/backend/unlock';
import { openInventory } from '../inventory';
import { examples, inventoryOption, type InventoryOptions } from '../options';
import { context, print } from '../terminal';

export const command = new Command('unlock')
  .summary("Free the lock that a killed deploy left on a stack's state.")
  .description(
    "Free the lock that a killed deploy left on a stack's state, and no other. Make sure first that the deploy has ended.",
  )
  .argument('<stack>', "the stack, which has its instance's name")
  .argument('<lock-id>', "the lock's ID, from the error that met it")
  .option('--state <file>', 'first store this state, which the deploy kept because it could not')
  .addOption(inventoryOption())
  .addHelpText('after', examples('runway unlock canonical runway-deploy-job-4711-9f3a1c0e'))
  .action(async (stack: string, lockId: string, options: InventoryOptions & { readonly state?: string }) => {
    await unlockStack(openInventory(options).fleet.platform, { stack, lockId, file: options.state }, context);
    print(`The state of stack ${stack} is ${options.state ? 'stored and ' : ''}unlocked. Deploy again.`);
  });
