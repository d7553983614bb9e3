const { AsyncLocalStorage } = require('node:async_hooks');
const vm = require('node:vm');
const { TestEnvironment } = require('jest-environment-node');

const used = new Set();
const { run } = AsyncLocalStorage.prototype;
AsyncLocalStorage.prototype.run = function (...args) {
  used.add(this);
  return run.apply(this, args);
};

// Jest compiles every module again for each test file. A worker can keep the result.
const compiled = new Map();
const { compileFunction } = vm;
vm.compileFunction = (source, parameters, options = {}) => {
  const known = compiled.get(options.filename);
  const cachedData = known?.source === source ? known.cachedData : undefined;
  const result = compileFunction(source, parameters, { ...options, cachedData, produceCachedData: !cachedData });
  if (!cachedData) compiled.set(options.filename, { source, cachedData: result.cachedData });
  return result;
};

module.exports = class extends TestEnvironment {
  /** In Jest's own context, each use of a global such as `Math` is a call through a proxy. This one has plain globals. */
  constructor(...args) {
    const { createContext } = vm;
    vm.createContext = () => createContext(vm.constants.DONT_CONTEXTIFY);
    super(...args);
    vm.createContext = createContext;
  }

  /**
   * Jest makes an AsyncLocalStorage for each test file and leaves it enabled, and Node 20 visits every enabled one for
   * each promise. After forty files, a worker's promises would be ten times as slow.
   */
  async teardown() {
    for (const storage of used) storage.disable();
    used.clear();
    await super.teardown();
  }
};
